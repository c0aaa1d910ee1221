// The system calls on files that Deno lacks. `libc` is `undefined` except on Linux with glibc 2.28 or later.
import { openLibc } from "../core/libc.ts";

export const libc = openLibc({
  renameat2: { parameters: ["i32", "buffer", "i32", "buffer", "u32"], result: "i32" },
  open: { parameters: ["buffer", "i32"], result: "i32" },
  fcntl: { parameters: ["i32", "i32", "i32"], result: "i32" },
  lseek: { parameters: ["i32", "i64", "i32"], result: "i64" },
  close: { parameters: ["i32"], result: "i32" },
  utimensat: { parameters: ["i32", "buffer", "buffer", "i32"], result: "i32" },
  // Versions before 2.33 do not export this one.
  mknod: { parameters: ["buffer", "u32", "u64"], result: "i32", optional: true },
  lgetxattr: { parameters: ["buffer", "buffer", "buffer", "u64"], result: "i64" },
  lsetxattr: { parameters: ["buffer", "buffer", "buffer", "u64", "i32"], result: "i32" },
  llistxattr: { parameters: ["buffer", "buffer", "u64"], result: "i64" },
  lremovexattr: { parameters: ["buffer", "buffer"], result: "i32" },
  __errno_location: { parameters: [], result: "pointer" },
});
