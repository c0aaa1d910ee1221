// The kernel's interfaces, as described in landlock(7) and seccomp(2).
import { addressOf, become, cString, type Libc, must, openLibc } from "./libc.ts";

export interface LandlockPlan {
  read: string[];
  write: string[];
  network: boolean;
  /** Whether it may set the mode, owner and times of a file that it has open. Landlock itself never stops that. */
  setsAttributes: boolean;
}

export const SYSTEM_CALLS = ({
  x86_64: { arch: 0xc000003e, socket: 41, setpgid: 109, setsid: 112, fchmod: 91, fchown: 93, utimensat: 280 },
  aarch64: { arch: 0xc00000b7, socket: 198, setpgid: 154, setsid: 157, fchmod: 52, fchown: 55, utimensat: 88 },
} as const)[Deno.build.arch];

const [IO_URING_SETUP, CREATE_RULESET, ADD_RULE, RESTRICT_SELF] = [425, 444, 445, 446];
const [PR_SET_SECCOMP, PR_CAPBSET_DROP, PR_SET_NO_NEW_PRIVS] = [22, 24, 38];
const [O_PATH, O_CLOEXEC] = [0o10000000, 0o2000000];

const [EXECUTE, WRITE_FILE, READ_FILE, READ_DIR, MAKE_CHAR, MAKE_BLOCK, TRUNCATE] = [0, 1, 2, 3, 6, 11, 14].map((n) =>
  1n << BigInt(n)
);
const ALL = (1n << 15n) - 1n;
const OF_FILES = EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE;

/** Below 1 if there is no Landlock. */
export function landlockVersion(): number {
  try {
    const libc = openLibc();
    const version = libc.symbols.syscall(BigInt(CREATE_RULESET), 0n, 0n, 1n, 0n);
    libc.close();
    return Number(version);
  } catch {
    return 0;
  }
}

/** Confines this process for good, then becomes `command`. Throws, having run nothing, if any step fails. */
export function confineAndBecome(plan: LandlockPlan, env: Record<string, string>, command: string[]): never {
  const libc = openLibc().symbols;
  must(libc.prctl(PR_SET_NO_NEW_PRIVS, 1n, 0n, 0n, 0n), "give up new privileges");
  // Only root has any to drop; for others these calls fail, and need not work.
  for (let capability = 0n; capability < 64n; capability++) libc.prctl(PR_CAPBSET_DROP, capability, 0n, 0n, 0n);
  restrictFiles(libc, plan);
  restrictCalls(libc, plan);
  become(libc, env, command);
}

function restrictFiles(libc: Libc, { read, write }: LandlockPlan): void {
  const call = (number: number, a: number | bigint, b: number, c = 0n) =>
    Number(libc.syscall(BigInt(number), BigInt(a), BigInt(b), c, 0n));
  // From version 6 on, signals and abstract sockets can be kept within the sandbox too.
  const handled = new BigUint64Array(landlockVersion() >= 6 ? [ALL, 0n, 3n] : [ALL]);
  const ruleset = must(call(CREATE_RULESET, addressOf(handled), handled.byteLength), "create a ruleset");
  const allow = (path: string, rights: bigint) => {
    const fd = libc.open(cString(path), O_PATH | O_CLOEXEC);
    if (fd < 0) return;
    // A rule for a file is refused if it names a right that only folders have.
    const add = (allowed: bigint) => call(ADD_RULE, ruleset, 1, addressOf(new BigUint64Array([allowed, BigInt(fd)])));
    if (add(rights) < 0) must(add(rights & OF_FILES), `allow ${path}`);
  };
  for (const path of read) allow(path, EXECUTE | READ_FILE | READ_DIR);
  for (const path of write) allow(path, ALL & ~(MAKE_CHAR | MAKE_BLOCK));
  must(call(RESTRICT_SELF, ruleset, 0), "enforce the ruleset");
}

/**
 * Landlock leaves UDP and the sockets of local services open, so sockets are refused where they are made. Leaving the
 * process group is made to do nothing, so that one signal still ends every program. So is setting an open file's
 * attributes, where that is not allowed: it cannot be an error, because copying a file to the cache folder does it too.
 */
function restrictCalls(libc: Libc, { network, setsAttributes }: LandlockPlan): void {
  const { arch, socket, setpgid, setsid, fchmod, fchown, utimensat } = SYSTEM_CALLS;
  const [ALLOW, ERRNO, EACCES, ENOSYS, X32, AF_UNIX] = [0x7fff0000, 0x50000, 13, 38, 0x40000000, 1];
  const load = (offset: number) => [[0x20, 0, 0, offset]];
  const answer = (verdict: number) => [[0x06, 0, 0, verdict]];
  const when = (value: number, then: number[][], test = 0x15) => [[test, 0, then.length, value], ...then];
  const sockets = network
    ? [...load(16), ...when(AF_UNIX, answer(ERRNO | EACCES)), ...answer(ALLOW)]
    : answer(ERRNO | EACCES);
  const attributes = [
    ...when(fchmod, answer(ERRNO)),
    ...when(fchown, answer(ERRNO)),
    // With no path, which is its second argument, the call is about a descriptor.
    ...when(utimensat, [...load(24), ...when(0, answer(ERRNO)), ...answer(ALLOW)]),
  ];
  const native = [
    ...load(0),
    ...when(X32, answer(ERRNO | ENOSYS), 0x35),
    ...when(IO_URING_SETUP, answer(ERRNO | ENOSYS)),
    ...when(setsid, answer(ERRNO)),
    ...when(setpgid, answer(ERRNO)),
    ...when(socket, sockets),
    ...setsAttributes ? [] : attributes,
    ...answer(ALLOW),
  ];
  const steps = [...load(4), ...when(arch, native), ...answer(ERRNO | ENOSYS)];
  const filter = new Uint32Array(
    steps.flatMap(([code, ifTrue, ifFalse, k]) => [code | ifTrue << 16 | ifFalse << 24, k]),
  );
  const program = new BigUint64Array([BigInt(steps.length), addressOf(filter)]);
  must(libc.prctl(PR_SET_SECCOMP, 2n, addressOf(program), 0n, 0n), "filter system calls");
}
