// Some walls need system calls that only the process itself can make. Such a process starts as a small Deno program,
// `first_step_main.ts`, which confines itself and then executes the real command. This is what those steps share.
// Every such start loads this file, so it imports nothing but types.
import type { Command, WallSpec } from "./wall_spec.ts";

export type StepName = "landlock" | "mounts";

export const O_NOFOLLOW = Deno.build.arch === "x86_64" ? 0o400000 : 0o100000;
export const O_PATH = 0o10000000;

const DENO_OPTIONS = ["--no-config", "--no-lock", "--no-npm", "--no-remote", "--quiet", "--allow-ffi"];

/** `command`, preceded by a first step that is given `args`. */
export function withFirstStep({ argv, env }: Command, spec: WallSpec, step: StepName, args: string[]): Command {
  const { deno, main, denoDir } = spec.firstStep;
  return {
    argv: [deno, "run", ...DENO_OPTIONS, main, step, env.DENO_DIR, ...args, "--", ...argv],
    env: { ...env, DENO_DIR: denoDir },
  };
}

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

/** Replaces this process with `argv`, which gets its own `DENO_DIR` back. The process keeps its pipes and its ID. */
export function exec(libc: Libc, argv: string[], denoDir: string): never {
  must(libc.setenv(cString("DENO_DIR"), cString(denoDir), 1), "set DENO_DIR");
  const words = argv.map(cString);
  libc.execv(words[0], new BigUint64Array([...words.map(addressOf), 0n]));
  throw new Error(`The wall could not start ${argv[0]}.`);
}

/** Buffers that the kernel reads by address. They are held here so that the garbage collector does not free them. */
const pinned: BufferSource[] = [];

export function addressOf(buffer: BufferSource): bigint {
  pinned.push(buffer);
  return Deno.UnsafePointer.value(Deno.UnsafePointer.of(buffer));
}

export function cString(text: string): Uint8Array<ArrayBuffer> {
  return new TextEncoder().encode(`${text}\0`);
}

/** Of `d_name` in a `struct dirent`. */
const NAME_OFFSET = 19;

/** What a folder holds. `name` is as Deno shows it, with U+FFFD for bytes that are not UTF-8. `path` is a C string. */
export function entriesOf(libc: Libc, folder: string): { name: string; path: Uint8Array<ArrayBuffer> }[] | undefined {
  const listing = libc.opendir(cString(folder));
  if (listing === null) return undefined;
  const prefix = new TextEncoder().encode(folder.replace(/\/?$/, "/"));
  const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  const entries = [];
  for (let entry; (entry = libc.readdir(listing)) !== null;) {
    const view = new Deno.UnsafePointerView(entry);
    const bytes: number[] = [];
    for (let byte; (byte = view.getUint8(NAME_OFFSET + bytes.length)) !== 0;) bytes.push(byte);
    const name = decoder.decode(Uint8Array.from(bytes));
    if (name !== "." && name !== "..") entries.push({ name, path: Uint8Array.from([...prefix, ...bytes, 0]) });
  }
  libc.closedir(listing);
  return entries;
}

/** Throws if a C call has failed. */
export function must(result: number, what: string): number {
  if (result < 0) throw new Error(`The wall could not ${what}.`);
  return result;
}
