// The Landlock wall; see landlock(7) and seccomp(2). The host calls `probe`, and the first step of each process calls
// `enterLandlock`. Every such start loads this file, so it imports as little as it can.
import { addressOf, cString, type Libc, must, openLibc, withFirstStep } from "./first_step.ts";
import type { Command, Probed, WallSpec } from "./wall_spec.ts";

/** What the host tells the first step. */
interface Rules {
  read: string[];
  write: string[];
  network: boolean;
  /** Whether the process may set the mode, owner and times of a file that it has open. Landlock never stops that. */
  setsAttributes: boolean;
}

/** The first version that can keep a file from being truncated. */
const OLDEST_VERSION = 3;
/** The first version that can keep signals and abstract sockets within the sandbox. */
const SCOPED_VERSION = 6;

const DEVICES = ["null", "zero", "full", "random", "urandom"].map((name) => `/dev/${name}`);

/** The numbers that differ between architectures. */
const SYSTEM_CALLS = ({
  x86_64: { arch: 0xc000003e, socket: 41, setpgid: 109, setsid: 112, fchmod: 91, fchown: 93, utimensat: 280 },
  aarch64: { arch: 0xc00000b7, socket: 198, setpgid: 154, setsid: 157, fchmod: 52, fchown: 55, utimensat: 88 },
} as const)[Deno.build.arch];
const IO_URING_SETUP = 425;
const CREATE_RULESET = 444;
const ADD_RULE = 445;
const RESTRICT_SELF = 446;

const PR_SET_SECCOMP = 22;
const PR_CAPBSET_DROP = 24;
const PR_SET_NO_NEW_PRIVS = 38;
const O_PATH = 0o10000000;
const O_CLOEXEC = 0o2000000;

// Landlock's access rights.
const EXECUTE = 1n << 0n;
const WRITE_FILE = 1n << 1n;
const READ_FILE = 1n << 2n;
const READ_DIR = 1n << 3n;
const MAKE_CHAR = 1n << 6n;
const MAKE_BLOCK = 1n << 11n;
const TRUNCATE = 1n << 14n;
const ALL_RIGHTS = (1n << 15n) - 1n;
const FILE_RIGHTS = EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE;
const SCOPE_SOCKETS_AND_SIGNALS = 3n;
const RULE_PATH_BENEATH = 1;

export function probe(): Probed {
  if (!SYSTEM_CALLS) return { unavailable: `it is not supported on ${Deno.build.arch}` };
  const version = landlockVersion();
  if (version < 1) return { unavailable: "the kernel does not offer it" };
  if (version < OLDEST_VERSION) return { unavailable: "it needs Linux 6.2 or later" };
  return { wrap: (command, getSpec) => wrap(command, getSpec()) };
}

function wrap(command: Command, spec: WallSpec): Command {
  const { system, read, write, cwd, network, startsPrograms } = spec;
  const rules: Rules = {
    read: [...system, ...read, startsPrograms ? "/proc" : "/proc/self", "/sys/devices/system/cpu", "/sys/fs/cgroup"],
    write: [...write, ...DEVICES],
    network,
    setsAttributes: startsPrograms || write.includes(cwd),
  };
  return withFirstStep(command, spec, "landlock", [JSON.stringify(rules)]);
}

/** Below 1 if there is no Landlock. */
function landlockVersion(): number {
  try {
    const libc = openLibc();
    const version = libc.symbols.syscall(BigInt(CREATE_RULESET), 0n, 0n, 1n, 0n);
    libc.close();
    return Number(version);
  } catch {
    return 0;
  }
}

/** Confines this process for good. */
export function enterLandlock(libc: Libc, [json]: string[]): void {
  const rules: Rules = JSON.parse(json);
  must(libc.prctl(PR_SET_NO_NEW_PRIVS, 1n, 0n, 0n, 0n), "give up new privileges");
  // Only root has capabilities to drop. For other users these calls fail, which does no harm.
  for (let capability = 0n; capability < 64n; capability++) libc.prctl(PR_CAPBSET_DROP, capability, 0n, 0n, 0n);
  restrictFiles(libc, rules);
  restrictSystemCalls(libc, rules);
}

function restrictFiles(libc: Libc, { read, write }: Rules): void {
  const syscall = (number: number, a: number | bigint, b: number, c = 0n) =>
    Number(libc.syscall(BigInt(number), BigInt(a), BigInt(b), c, 0n));
  const canScope = landlockVersion() >= SCOPED_VERSION;
  const handled = new BigUint64Array(canScope ? [ALL_RIGHTS, 0n, SCOPE_SOCKETS_AND_SIGNALS] : [ALL_RIGHTS]);
  const ruleset = must(syscall(CREATE_RULESET, addressOf(handled), handled.byteLength), "create a ruleset");
  const addRule = (fd: number, rights: bigint) =>
    syscall(ADD_RULE, ruleset, RULE_PATH_BENEATH, addressOf(new BigUint64Array([rights, BigInt(fd)])));
  const allow = (path: string, rights: bigint) => {
    const fd = libc.open(cString(path), O_PATH | O_CLOEXEC);
    if (fd < 0) return;
    // A rule for a file is refused if it names a right that only folders have.
    if (addRule(fd, rights) < 0) must(addRule(fd, rights & FILE_RIGHTS), `allow ${path}`);
  };
  for (const path of read) allow(path, EXECUTE | READ_FILE | READ_DIR);
  for (const path of write) allow(path, ALL_RIGHTS & ~(MAKE_CHAR | MAKE_BLOCK));
  must(syscall(RESTRICT_SELF, ruleset, 0), "enforce the ruleset");
}

/** One instruction of a seccomp filter, in classic BPF. */
type Instruction = [code: number, skipIfTrue: number, skipIfFalse: number, value: number];

// Offsets in a `struct seccomp_data`.
const CALL_NUMBER = 0;
const ARCHITECTURE = 4;
const FIRST_ARGUMENT = 16;
const SECOND_ARGUMENT = 24;

const load = (offset: number): Instruction[] => [[0x20, 0, 0, offset]];
const answer = (verdict: number): Instruction[] => [[0x06, 0, 0, verdict]];
const ifEqual = (value: number, then: Instruction[]): Instruction[] => [[0x15, 0, then.length, value], ...then];
const ifAtLeast = (value: number, then: Instruction[]): Instruction[] => [[0x35, 0, then.length, value], ...then];

const ALLOW = answer(0x7fff0000);
/** The call is not made, and returns success. */
const IGNORE = answer(0x50000);
const EACCES = answer(0x50000 | 13);
const ENOSYS = answer(0x50000 | 38);

const AF_UNIX = 1;
const FIRST_X32_CALL = 0x40000000;
const SECCOMP_MODE_FILTER = 2n;

/** Closes with seccomp what Landlock leaves open. */
function restrictSystemCalls(libc: Libc, { network, setsAttributes }: Rules): void {
  const { arch, socket, setpgid, setsid, fchmod, fchown, utimensat } = SYSTEM_CALLS;
  // Landlock does not cover UDP or the sockets of local services, so sockets are refused when they are created.
  const sockets = network ? [...load(FIRST_ARGUMENT), ...ifEqual(AF_UNIX, EACCES), ...ALLOW] : EACCES;
  // These are ignored and not refused, because copying a file to the cache folder makes them too.
  const attributes = [
    ...ifEqual(fchmod, IGNORE),
    ...ifEqual(fchown, IGNORE),
    // With a null path, `utimensat` acts on a descriptor.
    ...ifEqual(utimensat, [...load(SECOND_ARGUMENT), ...ifEqual(0, IGNORE), ...ALLOW]),
  ];
  const nativeCalls = [
    ...load(CALL_NUMBER),
    ...ifAtLeast(FIRST_X32_CALL, ENOSYS),
    ...ifEqual(IO_URING_SETUP, ENOSYS),
    // No program may leave the process group, so that one signal ends them all.
    ...ifEqual(setsid, IGNORE),
    ...ifEqual(setpgid, IGNORE),
    ...ifEqual(socket, sockets),
    ...setsAttributes ? [] : attributes,
    ...ALLOW,
  ];
  const instructions = [...load(ARCHITECTURE), ...ifEqual(arch, nativeCalls), ...ENOSYS];
  const filter = new Uint32Array(
    instructions.flatMap((
      [code, skipIfTrue, skipIfFalse, value],
    ) => [code | skipIfTrue << 16 | skipIfFalse << 24, value]),
  );
  const program = new BigUint64Array([BigInt(instructions.length), addressOf(filter)]);
  must(libc.prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, addressOf(program), 0n, 0n), "filter system calls");
}
