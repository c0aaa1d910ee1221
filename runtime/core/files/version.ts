// Tells whether a file has changed between two moments.
import { infoAt, isSettling, stampOf } from "./disk.ts";

export const LARGEST_SUMMED = 4 * 2 ** 20;

/** The file's stamp, with a checksum too if the file is so new that another change might leave the stamp the same. */
export function versionOf(path: string, info: Deno.FileInfo | undefined): string {
  const isUncertain = info?.isFile && info.size <= LARGEST_SUMMED && isSettling(info);
  return isUncertain ? `${stampOf(info)}#${checksumOf(path)}` : stampOf(info);
}

export function isAtVersion(path: string, version: string): boolean {
  const [stamp, checksum] = version.split("#");
  return stampOf(infoAt(path)) === stamp && (checksum === undefined || checksumOf(path) === checksum);
}

/** FNV-1a. It only has to notice an edit made by accident within one tick of the clock. */
export function checksumOf(path: string): string {
  let bytes: Uint8Array;
  try {
    bytes = Deno.readFileSync(path);
  } catch {
    // A file that may not be read can still be moved or deleted, and one that has just gone is a conflict.
    return "unreadable";
  }
  let sum = 0x811c9dc5;
  for (let i = 0; i < bytes.length; i++) sum = Math.imul(sum ^ bytes[i], 0x01000193);
  return String(sum >>> 0);
}

/** SHA-256 by Web Crypto. It is apart from `sha256.ts` so that a tool's process loads no package for it. */
export async function hashOfBytes(bytes: Uint8Array): Promise<string> {
  return new Uint8Array(await crypto.subtle.digest("SHA-256", bytes as Uint8Array<ArrayBuffer>)).toHex();
}
