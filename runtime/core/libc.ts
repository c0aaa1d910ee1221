// Opens the C library, for the system calls that Deno lacks.
import { IS_LINUX } from "./platform.ts";

const encoder = new TextEncoder();

/** `undefined` except on Linux, with a glibc that has all of `symbols`. */
export function openLibc<const Symbols extends Deno.ForeignLibraryInterface>(symbols: Symbols) {
  if (!IS_LINUX) return undefined;
  try {
    return Deno.dlopen("libc.so.6", symbols).symbols;
  } catch {
    return undefined;
  }
}

export function cString(text: string): Uint8Array<ArrayBuffer> {
  return encoder.encode(`${text}\0`);
}
