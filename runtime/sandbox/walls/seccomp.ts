// Filters on system calls, for what mounts and Landlock leave open; see seccomp(2). Every start under Landlock loads
// this file, so it imports nothing.

/** The numbers that differ between architectures. */
export const SYSTEM_CALLS = ({
  x86_64: {
    arch: 0xc000003e,
    socket: 41,
    socketpair: 53,
    setpgid: 109,
    setsid: 112,
    fchmod: 91,
    fchown: 93,
    utimensat: 280,
  },
  aarch64: {
    arch: 0xc00000b7,
    socket: 198,
    socketpair: 199,
    setpgid: 154,
    setsid: 157,
    fchmod: 52,
    fchown: 55,
    utimensat: 88,
  },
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

/** One instruction of a seccomp filter, in classic BPF. */
type Instruction = [code: number, skipIfTrue: number, skipIfFalse: number, value: number];

// Offsets in a `struct seccomp_data`.
const CALL_NUMBER = 0;
const ARCHITECTURE = 4;
const FIRST_ARGUMENT = 16;
const SECOND_ARGUMENT = 24;

const load = (offset: number): Instruction[] => [[0x20, 0, 0, offset]];
const masked = (bits: number): Instruction[] => [[0x54, 0, 0, bits]];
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
const SOCK_TYPE_MASK = 0xf;
const SOCK_DGRAM = 2;
/** A Unix socket takes this type for `SOCK_DGRAM`. */
const SOCK_RAW = 3;

const NO_UNIX_SOCKET = [...load(FIRST_ARGUMENT), ...ifEqual(AF_UNIX, EACCES), ...ALLOW];
/** One of a pair of datagram sockets can still send to any other, by its path. */
const NO_DATAGRAM_PAIR = [
  ...load(SECOND_ARGUMENT),
  ...masked(SOCK_TYPE_MASK),
  ...ifEqual(SOCK_DGRAM, EACCES),
  ...ifEqual(SOCK_RAW, EACCES),
  ...ALLOW,
];

/** A read-only mount does not keep a process from connecting to a socket in it. */
export function unixSocketFilter(): Uint32Array<ArrayBuffer> {
  const { socket, socketpair } = SYSTEM_CALLS;
  return filterOf([...ifEqual(socket, NO_UNIX_SOCKET), ...ifEqual(socketpair, NO_DATAGRAM_PAIR)]);
}

/** What a process under Landlock may do, beyond files. */
export interface CallRules {
  network: boolean;
  isOffline?: boolean;
  /** Whether the process may set the mode, owner and times of a file that it has open. Landlock never stops that. */
  setsAttributes: boolean;
  /** Whether it is kept from setting them by a file's name. Deno's flags do that for all but a program. */
  onlyReads: boolean;
}

export function landlockFilter({ network, isOffline, setsAttributes, onlyReads }: CallRules): Uint32Array<ArrayBuffer> {
  const { socket, socketpair, setpgid, setsid, fchmod, fchown, utimensat } = SYSTEM_CALLS;
  // These are ignored and not refused, because copying a file to the cache folder makes them too.
  const attributes = [
    ...ifEqual(fchmod, IGNORE),
    ...ifEqual(fchown, IGNORE),
    // With a null path, `utimensat` acts on a descriptor.
    ...ifEqual(utimensat, [...load(SECOND_ARGUMENT), ...ifEqual(0, IGNORE), ...onlyReads ? EACCES : ALLOW]),
    ...onlyReads ? ATTRIBUTE_CALLS.flatMap((call) => ifEqual(call, EACCES)) : [],
  ];
  return filterOf([
    // No program may leave the process group, so that one signal ends them all.
    ...ifEqual(setsid, IGNORE),
    ...ifEqual(setpgid, IGNORE),
    // Landlock does not cover UDP or the sockets of local services, so sockets are refused when they are created.
    ...ifEqual(socket, network ? NO_UNIX_SOCKET : EACCES),
    ...isOffline ? ifEqual(socketpair, NO_DATAGRAM_PAIR) : [],
    ...setsAttributes ? [] : attributes,
  ]);
}

/** A filter that applies `rules` and allows the rest. It refuses the other ways of making the same calls. */
function filterOf(rules: Instruction[]): Uint32Array<ArrayBuffer> {
  const nativeCalls = [
    ...load(CALL_NUMBER),
    ...ifAtLeast(FIRST_X32_CALL, ENOSYS),
    ...ifEqual(IO_URING_SETUP, ENOSYS),
    ...rules,
    ...ALLOW,
  ];
  const instructions = [...load(ARCHITECTURE), ...ifEqual(SYSTEM_CALLS.arch, nativeCalls), ...ENOSYS];
  return new Uint32Array(
    instructions.flatMap(([code, ifTrue, ifFalse, value]) => [code | ifTrue << 16 | ifFalse << 24, value]),
  );
}
