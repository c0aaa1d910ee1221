// The C functions that the proxy needs on Linux.
import { openLibc } from "../../core/libc.ts";

/** Only the function's address is wanted. */
const ADDRESS = { type: "pointer" } as const;

const opened = openLibc({
  open: { parameters: ["buffer", "i32"], result: "i32" },
  close: { parameters: ["i32"], result: "i32" },
  read: { parameters: ["i32", "buffer", "u64"], result: "i32" },
  write: { parameters: ["i32", "buffer", "u64"], result: "i32" },
  ioctl: { parameters: ["i32", "u64"], result: "i32" },
  fcntl: { parameters: ["i32", "i32", "i32"], result: "i32" },
  pipe2: { parameters: ["buffer", "i32"], result: "i32" },
  splice: { parameters: ["i32", "pointer", "i32", "pointer", "u64", "u32"], result: "i32" },
  socket: { parameters: ["i32", "i32", "i32"], result: "i32" },
  socketpair: { parameters: ["i32", "i32", "i32", "buffer"], result: "i32" },
  setsockopt: { parameters: ["i32", "i32", "i32", "buffer", "u32"], result: "i32" },
  inet_pton: { parameters: ["i32", "buffer", "buffer"], result: "i32" },
  bind: { parameters: ["i32", "buffer", "u32"], result: "i32" },
  listen: { parameters: ["i32", "i32"], result: "i32" },
  accept4: { parameters: ["i32", "pointer", "pointer", "i32"], result: "i32" },
  connect: { parameters: ["i32", "buffer", "u32"], result: "i32" },
  shutdown: { parameters: ["i32", "i32"], result: "i32" },
  recvmsg: { parameters: ["i32", "buffer", "i32"], result: "i32" },
  eventfd: { parameters: ["u32", "i32"], result: "i32" },
  epoll_create1: { parameters: ["i32"], result: "i32" },
  epoll_ctl: { parameters: ["i32", "i32", "i32", "buffer"], result: "i32" },
  epoll_wait: { parameters: ["i32", "buffer", "i32", "i32"], result: "i32", nonblocking: true },
  pthread_sigmask: { parameters: ["i32", "buffer", "buffer"], result: "i32" },
  getcontext: { parameters: ["buffer"], result: "i32" },
  makecontext: { parameters: ["buffer", "pointer", "i32", "u64", "u64", "u64"], result: "void" },
  clone: { parameters: ["pointer", "u64", "i32", "u64"], result: "i32" },
  waitpid: { parameters: ["i32", "buffer", "i32"], result: "i32" },
  strerror: { parameters: ["i32"], result: "pointer" },
  __errno_location: { parameters: [], result: "pointer" },
  setcontext: ADDRESS,
  setns: ADDRESS,
  sendmsg: ADDRESS,
  _exit: ADDRESS,
  socketAddress: { ...ADDRESS, name: "socket" },
  closeAddress: { ...ADDRESS, name: "close" },
});

/** Nothing else here may be used without it. */
export const hasLibc = opened !== undefined;
export const libc = opened!;

export const NONBLOCK = 0o4000;
export const CLOEXEC = 0o2000000;

const errno = opened && new Int32Array(Deno.UnsafePointerView.getArrayBuffer(libc.__errno_location()!, 4));

/** Throws if a C call has failed, unless with one of the error numbers in `harmless`. */
export function check(result: number, harmless: number[] = []): number {
  const number = errno![0];
  if (result >= 0 || harmless.includes(number)) return result;
  throw new Error(Deno.UnsafePointerView.getCString(libc.strerror(number)!));
}

/** The caller must keep `buffer` from the garbage collector while the address is in use. */
export function addressOf(buffer: BufferSource): bigint {
  return Deno.UnsafePointer.value(Deno.UnsafePointer.of(buffer));
}
