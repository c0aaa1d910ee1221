import { z } from "toolcrib";

export const SKIPPED = z.array(z.object({ path: z.string(), reason: z.string() }));
export type Skipped = z.infer<typeof SKIPPED>;

export function skippedNotice(skipped: Skipped): string | undefined {
  return skipped.length > 0 ? "The files in `skipped` could not be read, so their links were not checked." : undefined;
}
