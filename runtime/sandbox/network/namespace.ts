// The host's way into a sandbox's network namespace. A socket belongs for good to the namespace in which it was made,
// so the host makes sockets there and then uses them as its own. Nothing has to run in the sandbox, and no path or
// descriptor in it leads out.
import { cString } from "../../core/libc.ts";
import { familyOf, LinuxSocket, SOL_SOCKET, STREAM } from "./linux_socket.ts";
import { addressOf, check, CLOEXEC, hasLibc, libc } from "./system_calls.ts";

const AF_UNIX = 1;
const SOCK_DGRAM = 2;
const SIG_SETMASK = 2;
const SCM_RIGHTS = 1;
const MSG_DONTWAIT = 0x40;
const MSG_CMSG_CLOEXEC = 0x40000000;
const NS_GET_USERNS = 0xb701n;
const SIOCGSKNS = 0x894cn;
const CLONE_VM = 0x100;
const CLONE_VFORK = 0x4000;
const WAIT_ALL = 0x40000000;

const POLL_MS = 4;

export class Namespace implements Disposable {
  readonly #net: number;
  readonly #user: number;
  #closed = false;

  /** `pid` is a process in it. */
  private constructor(readonly pid: number) {
    this.#net = check(libc.open(cString(`/proc/${pid}/ns/net`), CLOEXEC));
    this.#user = libc.ioctl(this.#net, NS_GET_USERNS);
  }

  /** Waits for the wall that runs as `pid` to make its namespace. `undefined` if the wall ends first. */
  static async of(pid: number): Promise<Namespace | undefined> {
    if (!hasLibc) throw new Error("It needs glibc");
    const own = linkInProc("self/ns/net");
    do {
      const tree = new Set([pid]);
      for (const member of tree) {
        if ((linkInProc(`${member}/ns/net`) ?? own) !== own) return new Namespace(member);
        for (const child of childrenOf(member)) tree.add(child);
      }
      await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    } while (/\) [^Z]/.test(readProc(`${pid}/stat`) ?? ""));
    return undefined;
  }

  /** A new socket in the namespace, of the family that `address` has. */
  socketFor(address: string): LinuxSocket {
    if (this.#closed) throw new Error("The sandbox has ended");
    const fd = socketFromChild(this.#user, this.#net, familyOf(address));
    // If the child could not enter the namespace, the socket is one of the host's own network.
    const actual = libc.ioctl(fd, SIOCGSKNS);
    const isInside = actual >= 0 && linkInProc(`self/fd/${actual}`) === linkInProc(`self/fd/${this.#net}`);
    libc.close(actual);
    if (isInside) return new LinuxSocket(fd);
    libc.close(fd);
    throw new Error("This system does not let toolcrib enter the sandbox's network namespace");
  }

  [Symbol.dispose](): void {
    if (this.#closed) return;
    this.#closed = true;
    libc.close(this.#net);
    libc.close(this.#user);
  }
}

/** A `struct msghdr`, and behind it what it points to: an `iovec`, room for one descriptor, and a byte of data. */
const message = new BigUint64Array(new ArrayBuffer(104));
const control = new Int32Array(message.buffer, 72, 6);

/** Only a process with a single thread may enter a user namespace, so a child makes the socket and sends it back. */
function socketFromChild(user: number, net: number, family: number): number {
  const pair = new Int32Array(2);
  check(libc.socketpair(AF_UNIX, SOCK_DGRAM | CLOEXEC, 0, pair));
  try {
    const start = addressOf(message);
    message.set([0n, 0n, start + 56n, 1n, start + 72n, 24n, 0n, start + 96n, 1n]);
    // A `struct cmsghdr` that carries descriptor 0, which the new socket gets since it is the lowest free one.
    control.set([20, 0, SOL_SOCKET, SCM_RIGHTS, 0]);
    callInChild([
      [libc.setns, user, 0],
      [libc.setns, net, 0],
      [libc.closeAddress, 0],
      [libc.socketAddress, family, STREAM, 0],
      [libc.sendmsg, pair[0], start, 0],
      [libc._exit, 0],
    ]);
    check(libc.recvmsg(pair[1], message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC));
    // The kernel drops the descriptor if this process has too many.
    if (control[4] === 0) throw new Error("Too many open files");
    return control[4];
  } finally {
    pair.forEach((fd) => libc.close(fd));
  }
}

type Call = [fn: Deno.PointerValue, ...args: (number | bigint)[]];

/** Each call has a slot: a `ucontext_t`, which is at most 4,560 bytes, and then a stack. */
const CONTEXT_BYTES = 8 * 1024;
const SLOT_BYTES = 32 * 1024;
const slots = new ArrayBuffer(8 * SLOT_BYTES);

/**
 * Makes C calls in a child that shares this process's memory, as after vfork(2), which takes a fraction of a
 * millisecond. JavaScript cannot run there. So each call is a makecontext(3) context that links to the next.
 */
function callInChild(calls: Call[]): void {
  const slotAt = (index: number) => addressOf(slots) + BigInt(index * SLOT_BYTES);
  const [all, before] = [new Uint8Array(128).fill(255), new Uint8Array(128)];
  // The contexts inherit this mask, so that none of the host's signal handlers runs in the child.
  libc.pthread_sigmask(SIG_SETMASK, all, before);
  try {
    for (const [index, [fn, ...args]] of calls.entries()) {
      const context = new BigUint64Array(slots, index * SLOT_BYTES, 5);
      libc.getcontext(context);
      // These are uc_link, and uc_stack's start, flags and size.
      context.set(
        [slotAt(index + 1), slotAt(index) + BigInt(CONTEXT_BYTES), 0n, BigInt(SLOT_BYTES - CONTEXT_BYTES)],
        1,
      );
      const [first, second = 0n, third = 0n] = args.map(BigInt);
      libc.makecontext(context, fn, 3, first, second, third);
    }
    const stackTop = slotAt(calls.length + 1) & ~15n;
    const child = check(libc.clone(libc.setcontext, stackTop, CLONE_VM | CLONE_VFORK, slotAt(0)));
    libc.waitpid(child, null, WAIT_ALL);
  } finally {
    libc.pthread_sigmask(SIG_SETMASK, before, null);
  }
}

/** A row of /proc/net/tcp in the state LISTEN. */
const LISTENING = /^ *\d+: ([\dA-F]+):([\dA-F]{4}) \S+ 0A /gm;

/** The TCP ports that are served in the network of a process, each with a loopback address that leads there. */
export function listeningPorts(pid: number | "self"): Map<number, string> {
  const tables = ["tcp6", "tcp"].map((name) => readProc(`${pid}/net/${name}`) ?? "").join("");
  const ports = new Map<number, string>();
  for (const [, hex, port] of tables.matchAll(LISTENING)) {
    const v4 = Uint8Array.fromHex(hex.slice(-8)).reverse();
    const address = v4[0] === 127 ? v4.join(".") : hex.length > 8 ? "::1" : "127.0.0.1";
    ports.set(parseInt(port, 16), address);
  }
  return ports;
}

function linkInProc(path: string): string | undefined {
  try {
    return Deno.readLinkSync(`/proc/${path}`);
  } catch {
    return undefined;
  }
}

function childrenOf(pid: number): number[] {
  const listed = readProc(`${pid}/task/${pid}/children`);
  if (listed !== undefined) return listed.split(" ").filter(Boolean).map(Number);
  // Some kernels are built without that file.
  const all = Array.from(Deno.readDirSync("/proc"), ({ name }) => Number(name)).filter(Number.isInteger);
  return all.filter((other) => readProc(`${other}/status`)?.includes(`\nPPid:\t${pid}\n`));
}

function readProc(path: string): string | undefined {
  try {
    return Deno.readTextFileSync(`/proc/${path}`);
  } catch {
    return undefined;
  }
}
