// Loading node:crypto would add about 25 ms to every start, and Web Crypto cannot hash synchronously or in pieces.
import { sha256 as hasher } from "npm:@noble/hashes@2.5.1/sha2.js";
import { bytesToHex } from "npm:@noble/hashes@2.5.1/utils.js";

const encoder = new TextEncoder();

export function sha256(data: string | Uint8Array): string {
  return bytesToHex(hasher(typeof data === "string" ? encoder.encode(data) : data));
}

/** A name for a folder or file that stands for `text`. */
export function idOf(text: string): string {
  return sha256(text).slice(0, 24);
}
