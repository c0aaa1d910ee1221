// The C library, for the steps that confine a process before it becomes a tool's.

export function openLibc() {
  return Deno.dlopen("libc.so.6", {
    syscall: { parameters: ["i64", "i64", "i64", "i64", "i64"], result: "i64" },
    prctl: { parameters: ["i32", "i64", "i64", "i64", "i64"], result: "i32" },
    open: { parameters: ["buffer", "i32"], result: "i32" },
    close: { parameters: ["i32"], result: "i32" },
    mount: { parameters: ["buffer", "buffer", "buffer", "u64", "buffer"], result: "i32" },
    statvfs: { parameters: ["buffer", "buffer"], result: "i32" },
    opendir: { parameters: ["buffer"], result: "pointer" },
    readdir: { parameters: ["pointer"], result: "pointer" },
    closedir: { parameters: ["pointer"], result: "i32" },
    setenv: { parameters: ["buffer", "buffer", "i32"], result: "i32" },
    execv: { parameters: ["buffer", "buffer"], result: "i32" },
  });
}

export type Libc = ReturnType<typeof openLibc>["symbols"];

/** Replaces this process with `command`, which gets `env` on top of the present environment. */
export function become(libc: Libc, env: Record<string, string>, command: string[]): never {
  for (const [name, value] of Object.entries(env)) must(libc.setenv(cString(name), cString(value), 1), `set ${name}`);
  const words = command.map(cString);
  libc.execv(words[0], new BigUint64Array([...words.map(addressOf), 0n]));
  throw new Error(`The wall could not start ${command[0]}.`);
}

/** The kernel reads these by address, which the garbage collector knows nothing of. */
const kept: unknown[] = [];

export function addressOf(buffer: BufferSource): bigint {
  kept.push(buffer);
  return Deno.UnsafePointer.value(Deno.UnsafePointer.of(buffer));
}

export function cString(text: string): Uint8Array<ArrayBuffer> {
  return new TextEncoder().encode(`${text}\0`);
}

export function must(result: number, what: string): number {
  if (result < 0) throw new Error(`The wall could not ${what}.`);
  return result;
}
