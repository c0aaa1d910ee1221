import { ToolError, z } from "toolcrib";

export const SKIPPED = z.array(z.object({ path: z.string(), reason: z.string() }));
export type Skipped = z.infer<typeof SKIPPED>;

/** Names a note that cannot be decoded, is too large or has invalid front matter. Any other failure stops the whole change. */
export function skip(skipped: Skipped, path: string, error: unknown): void {
  if (!(error instanceof ToolError && ["INVALID_INPUT", "LIMIT"].includes(error.code))) throw error;
  skipped.push({ path, reason: error.message });
}
