// Loading node:crypto would add about 25 ms to every start, and Web Crypto cannot hash synchronously or in pieces.
import { sha256 as hasher } from "npm:@noble/hashes@2.5.1/sha2.js";
import { bytesToHex } from "npm:@noble/hashes@2.5.1/utils.js";

const encoder = new TextEncoder();

export function sha256(data: string | Uint8Array): string {
  return bytesToHex(hasher(typeof data === "string" ? encoder.encode(data) : data));
}

/** An incremental hash that is much faster on large data. The first call loads node:crypto. */
export function nativeSha256() {
  // deno-lint-ignore no-process-global
  return process.getBuiltinModule("node:crypto").createHash("sha256");
}

/** A short hash of `text`, for use as the name of a file or folder. */
export function idOf(text: string): string {
  return sha256(text).slice(0, 24);
}
