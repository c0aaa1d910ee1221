// A commit replaces a file with a new one, which would count as created today, and people sort their notes by that
// time. macOS and Windows let a program set it. Linux does not.
import { cString } from "../core/libc.ts";
import { PLATFORM } from "../core/platform.ts";

/** Gives the file at `path` the creation time of `model`. Where that cannot be done, the file keeps its own. */
export function copyCreationTime({ birthtime }: Deno.FileInfo, path: string): void {
  if (!birthtime) return;
  try {
    if (PLATFORM === "darwin") setOnMacOs(path, birthtime.getTime());
    if (PLATFORM === "windows") setOnWindows(path, birthtime.getTime());
  } catch {
    // The edit matters more than its time.
  }
}

const [ATTR_BIT_MAP_COUNT, ATTR_CMN_CRTIME, FSOPT_NOFOLLOW] = [5, 0x200, 1];

function setOnMacOs(path: string, milliseconds: number): void {
  const system = Deno.dlopen("/usr/lib/libSystem.B.dylib", {
    setattrlist: { parameters: ["buffer", "buffer", "buffer", "usize", "u32"], result: "i32" },
  });
  try {
    const attrlist = new Uint32Array([ATTR_BIT_MAP_COUNT, ATTR_CMN_CRTIME, 0, 0, 0, 0]);
    const seconds = Math.floor(milliseconds / 1000);
    const timespec = new BigInt64Array([BigInt(seconds), BigInt(milliseconds - seconds * 1000) * 1_000_000n]);
    system.symbols.setattrlist(cString(path), attrlist, timespec, BigInt(timespec.byteLength), FSOPT_NOFOLLOW);
  } finally {
    system.close();
  }
}

const [FILE_WRITE_ATTRIBUTES, FILE_SHARE_ALL, OPEN_EXISTING, INVALID_HANDLE] = [0x100, 7, 3, -1n];
/** Windows counts tenths of a microsecond from the start of 1601. */
const WINDOWS_EPOCH_MS = Date.UTC(1601, 0, 1);

function setOnWindows(path: string, milliseconds: number): void {
  const kernel = Deno.dlopen("kernel32.dll", {
    CreateFileW: { parameters: ["buffer", "u32", "u32", "pointer", "u32", "u32", "pointer"], result: "i64" },
    SetFileTime: { parameters: ["i64", "buffer", "pointer", "pointer"], result: "i32" },
    CloseHandle: { parameters: ["i64"], result: "i32" },
  });
  try {
    const { CreateFileW, SetFileTime, CloseHandle } = kernel.symbols;
    const time = new BigInt64Array([BigInt(milliseconds - WINDOWS_EPOCH_MS) * 10_000n]);
    const longPath = process.getBuiltinModule("node:path").toNamespacedPath(path);
    const name = Uint16Array.from(`${longPath}\0`.split(""), (unit) => unit.charCodeAt(0));
    const handle = CreateFileW(name, FILE_WRITE_ATTRIBUTES, FILE_SHARE_ALL, null, OPEN_EXISTING, 0, null);
    if (handle === INVALID_HANDLE) return;
    SetFileTime(handle, time, null, null);
    CloseHandle(handle);
  } finally {
    kernel.close();
  }
}
