// The Landlock wall; see landlock(7) and seccomp(2). The host calls `probe`, and the first step of each process calls
// `enterLandlock`. Every such start loads this file, so it imports as little as it can.
import { realPathOf } from "../../core/files/disk.ts";
import {
  addressOf,
  cString,
  entriesOf,
  type Libc,
  must,
  O_NOFOLLOW,
  O_PATH,
  openLibc,
  withFirstStep,
} from "./first_step.ts";
import type { Command, Probed, WallSpec } from "./wall_spec.ts";

/** What the host tells the first step. */
interface Rules {
  read: string[];
  listed: string[];
  write: string[];
  network: boolean;
  /** Whether the process may set the mode, owner and times of a file that it has open. Landlock never stops that. */
  setsAttributes: boolean;
  /** Whether it is kept from setting them by a file's name. Deno's flags do that for all but a program. */
  onlyReads: boolean;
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
/** The calls that set a mode, an owner, times or extended attributes, apart from those above. */
const ATTRIBUTE_CALLS = [
  ...({
    x86_64: [90, 92, 94, 132, 188, 189, 190, 197, 198, 199, 235, 260, 261, 268],
    aarch64: [5, 6, 7, 14, 15, 16, 53, 54],
  })[Deno.build.arch] ?? [],
  ...[452, 463, 466, 469],
];
const IO_URING_SETUP = 425;
const CREATE_RULESET = 444;
const ADD_RULE = 445;
const RESTRICT_SELF = 446;

const PR_SET_SECCOMP = 22;
const PR_CAPBSET_DROP = 24;
const PR_SET_NO_NEW_PRIVS = 38;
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

/** Where libraries learn about the processors, the memory and the kernel's version. */
const SYSTEM_FACTS = [
  ...["/sys/devices/system/cpu", "/sys/fs/cgroup"],
  ...["cpuinfo", "stat", "meminfo", "loadavg", "sys/kernel/osrelease"].map((name) => `/proc/${name}`),
];

export function probe(): Probed {
  if (!SYSTEM_CALLS) return { unavailable: `it is not supported on ${Deno.build.arch}` };
  const version = landlockVersion();
  if (version < 1) return { unavailable: "the kernel does not offer it" };
  if (version < OLDEST_VERSION) return { unavailable: "it needs Linux 6.2 or later" };
  return { wrap: (command, getSpec) => wrap(command, getSpec()) };
}

function wrap(command: Command, spec: WallSpec): Command {
  const { system, read, write, cwd, network, startsPrograms, reading } = spec;
  const hasAllOfProc = startsPrograms && !reading;
  const rules: Rules = {
    read: [...system, ...read, hasAllOfProc ? "/proc" : "/proc/self", ...SYSTEM_FACTS],
    listed: spec.listed,
    write: [...write, ...DEVICES],
    network,
    setsAttributes: reading ? reading.setsAttributes === true : startsPrograms || write.includes(cwd),
    onlyReads: reading !== undefined && !reading.setsAttributes,
  };
  if (!reading) return withFirstStep(command, spec, "landlock", [JSON.stringify(rules)]);
  // A folder must be known by its real path, to be recognised as one that holds something hidden.
  rules.read = rules.read.flatMap((path) => path === "/proc/self" ? path : realPathOf(path) ?? []);
  // Each hidden path is an argument of its own, since the kernel limits the length of one.
  const hidden = [...spec.hidden, ...reading.hiddenFolders.map((folder) => `${folder}/`)];
  return withFirstStep(command, spec, "landlock", [JSON.stringify(rules), ...hidden]);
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
export function enterLandlock(libc: Libc, [json, ...hidden]: string[]): void {
  const rules: Rules = JSON.parse(json);
  must(libc.prctl(PR_SET_NO_NEW_PRIVS, 1n, 0n, 0n, 0n), "give up new privileges");
  // Only root has capabilities to drop. For other users these calls fail, which does no harm.
  for (let capability = 0n; capability < 64n; capability++) libc.prctl(PR_CAPBSET_DROP, capability, 0n, 0n, 0n);
  restrictFiles(libc, rules, hidden);
  restrictSystemCalls(libc, rules);
}

/** `hidden` are exceptions within `read`. One that ends in a slash is a folder whose names are hidden too. */
function restrictFiles(libc: Libc, { read, listed, write }: Rules, hidden: string[]): void {
  const syscall = (number: number, a: number | bigint, b: number, c = 0n) =>
    Number(libc.syscall(BigInt(number), BigInt(a), BigInt(b), c, 0n));
  const canScope = landlockVersion() >= SCOPED_VERSION;
  const handled = new BigUint64Array(canScope ? [ALL_RIGHTS, 0n, SCOPE_SOCKETS_AND_SIGNALS] : [ALL_RIGHTS]);
  const ruleset = must(syscall(CREATE_RULESET, addressOf(handled), handled.byteLength), "create a ruleset");
  const addRule = (fd: number, rights: bigint) =>
    syscall(ADD_RULE, ruleset, RULE_PATH_BENEATH, addressOf(new BigUint64Array([rights, BigInt(fd)])));
  const allow = (path: string, rights: bigint, entry?: BufferSource) => {
    // A rule for what a link leads to could open a hidden file, or one outside the workspace.
    const fd = libc.open(entry ?? cString(path), O_PATH | O_CLOEXEC | (entry ? O_NOFOLLOW : 0));
    if (fd < 0) return;
    // A rule for a file is refused if it names a right that only folders have.
    if (addRule(fd, rights) < 0) must(addRule(fd, rights & FILE_RIGHTS), `allow ${path}`);
    libc.close(fd);
  };
  const closed = new Set(hidden);
  const above = foldersAbove(hidden);
  // The right to list a folder holds for all the folders beneath it.
  const unlisted = foldersAbove(hidden.filter((path) => path.endsWith("/")));
  // A rule cannot take away from the rule for a folder above. So a hidden path's siblings get rules, and not its parent.
  const allowReading = (path: string, entry?: BufferSource) => {
    if (closed.has(path)) return;
    if (!above.has(path)) return allow(path, EXECUTE | READ_FILE | READ_DIR, entry);
    if (!unlisted.has(path)) allow(path, READ_DIR, entry);
    for (const child of entriesOf(libc, path) ?? []) {
      allowReading(`${path === "/" ? "" : path}/${child.name}`, child.path);
    }
  };
  for (const path of read) allowReading(path);
  for (const path of listed) if (!unlisted.has(path)) allow(path, READ_DIR);
  for (const path of write) allow(path, ALL_RIGHTS & ~(MAKE_CHAR | MAKE_BLOCK));
  must(syscall(RESTRICT_SELF, ruleset, 0), "enforce the ruleset");
}

function foldersAbove(paths: string[]): Set<string> {
  return new Set(paths.flatMap((path) => Array.from(path.matchAll(/\//g), ({ index }) => path.slice(0, index) || "/")));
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
function restrictSystemCalls(libc: Libc, { network, setsAttributes, onlyReads }: Rules): void {
  const { arch, socket, setpgid, setsid, fchmod, fchown, utimensat } = SYSTEM_CALLS;
  // Landlock does not cover UDP or the sockets of local services, so sockets are refused when they are created.
  const sockets = network ? [...load(FIRST_ARGUMENT), ...ifEqual(AF_UNIX, EACCES), ...ALLOW] : EACCES;
  // These are ignored and not refused, because copying a file to the cache folder makes them too.
  const attributes = [
    ...ifEqual(fchmod, IGNORE),
    ...ifEqual(fchown, IGNORE),
    // With a null path, `utimensat` acts on a descriptor.
    ...ifEqual(utimensat, [...load(SECOND_ARGUMENT), ...ifEqual(0, IGNORE), ...onlyReads ? EACCES : ALLOW]),
    ...onlyReads ? ATTRIBUTE_CALLS.flatMap((call) => ifEqual(call, EACCES)) : [],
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
