import { sha256 } from "../core/sha256.ts";

/** From about this size, native hashing soon wins back the time that node:crypto takes to load. */
const NATIVE_FROM = 2 * 2 ** 20;

/** What the log keeps of content that is too large for it. */
export function digestOf(content: string | Uint8Array): { bytes: number; sha256: string } {
  const data = typeof content === "string" ? new TextEncoder().encode(content) : content;
  // deno-lint-ignore no-process-global
  const hex = data.length < NATIVE_FROM
    ? sha256(data)
    : process.getBuiltinModule("node:crypto").createHash("sha256").update(data).digest("hex");
  return { bytes: data.length, sha256: hex };
}
