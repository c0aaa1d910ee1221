// Windows has no process groups. A job object stands in for one: it holds a process and all that it starts, none can
// leave it, and the system ends them all when the host's handle to it closes, as it does when the host is killed.

const SYMBOLS = {
  CreateJobObjectW: { parameters: ["pointer", "pointer"], result: "pointer" },
  SetInformationJobObject: { parameters: ["pointer", "u32", "buffer", "u32"], result: "i32" },
  QueryInformationJobObject: { parameters: ["pointer", "u32", "buffer", "u32", "pointer"], result: "i32" },
  AssignProcessToJobObject: { parameters: ["pointer", "pointer"], result: "i32" },
  TerminateJobObject: { parameters: ["pointer", "u32"], result: "i32" },
  OpenProcess: { parameters: ["u32", "i32", "u32"], result: "pointer" },
  K32GetProcessMemoryInfo: { parameters: ["pointer", "buffer", "u32"], result: "i32" },
  SetConsoleCtrlHandler: { parameters: ["pointer", "i32"], result: "i32" },
  CloseHandle: { parameters: ["pointer"], result: "i32" },
} as const;

const PROCESS_TERMINATE = 0x1;
const PROCESS_SET_QUOTA = 0x100;
const PROCESS_QUERY_LIMITED_INFORMATION = 0x1000;

// The sizes and offsets, in bytes, are those of the structures on a 64-bit system.
const EXTENDED_LIMITS = { kind: 9, size: 144, flagsAt: 16 };
const PROCESS_LIST = { kind: 3, countAt: 4, idsAt: 8 };
const MEMORY_COUNTERS = { size: 72, workingSetAt: 16 };
const KILL_ON_JOB_CLOSE = 0x2000;
/** A crash would otherwise wait for someone to close its dialogue. */
const DIE_ON_UNHANDLED_EXCEPTION = 0x400;

const MOST_PROCESSES = 4096;
const END_MS = 5_000;

let library: Deno.DynamicLibrary<typeof SYMBOLS> | undefined;

function kernel() {
  return (library ??= Deno.dlopen("kernel32.dll", SYMBOLS)).symbols;
}

export class Job {
  readonly #handle: Deno.PointerValue;
  #ended?: Promise<void>;

  /** Throws if the process cannot be put in a job. */
  constructor(pid: number) {
    const { CreateJobObjectW, SetInformationJobObject, AssignProcessToJobObject, CloseHandle } = kernel();
    const job = this.#handle = CreateJobObjectW(null, null);
    const limits = new DataView(new ArrayBuffer(EXTENDED_LIMITS.size));
    limits.setUint32(EXTENDED_LIMITS.flagsAt, KILL_ON_JOB_CLOSE | DIE_ON_UNHANDLED_EXCEPTION, true);
    const isAssigned = job && SetInformationJobObject(job, EXTENDED_LIMITS.kind, limits.buffer, limits.byteLength) &&
      withProcess(pid, PROCESS_SET_QUOTA | PROCESS_TERMINATE, (process) => AssignProcessToJobObject(job, process));
    if (isAssigned) return;
    if (job) CloseHandle(job);
    throw new Error(`Windows did not let process ${pid} be put in a job object.`);
  }

  /** The resident memory of all its processes. */
  residentBytes(): number {
    return this.#ended ? 0 : this.#processes().reduce((sum, pid) => sum + workingSetOf(pid), 0);
  }

  /** Kills its processes at once, and resolves when they can write no more. */
  end(): Promise<void> {
    return this.#ended ??= this.#end();
  }

  async #end(): Promise<void> {
    kernel().TerminateJobObject(this.#handle, 1);
    const deadline = performance.now() + END_MS;
    while (this.#processes().length > 0 && performance.now() < deadline) {
      await new Promise((resolve) => setTimeout(resolve, 2));
    }
    kernel().CloseHandle(this.#handle);
  }

  #processes(): number[] {
    const { kind, countAt, idsAt } = PROCESS_LIST;
    const list = new DataView(new ArrayBuffer(idsAt + 8 * MOST_PROCESSES));
    kernel().QueryInformationJobObject(this.#handle, kind, list.buffer, list.byteLength, null);
    return Array.from({ length: list.getUint32(countAt, true) }, (_, at) => list.getUint32(idsAt + 8 * at, true));
  }
}

/** A process inherits whether Ctrl-C is ignored, so the host ignores it for the moment of the start. */
export function ignoringCtrlC<T>(start: () => T): T {
  kernel().SetConsoleCtrlHandler(null, 1);
  try {
    return start();
  } finally {
    kernel().SetConsoleCtrlHandler(null, 0);
  }
}

function workingSetOf(pid: number): number {
  const counters = new DataView(new ArrayBuffer(MEMORY_COUNTERS.size));
  withProcess(
    pid,
    PROCESS_QUERY_LIMITED_INFORMATION,
    (process) => kernel().K32GetProcessMemoryInfo(process, counters.buffer, counters.byteLength),
  );
  return Number(counters.getBigUint64(MEMORY_COUNTERS.workingSetAt, true));
}

/** Whether the process could be opened, and `use` has succeeded. */
function withProcess(pid: number, access: number, use: (process: Deno.PointerValue) => number): boolean {
  const process = kernel().OpenProcess(access, 0, pid);
  if (!process) return false;
  const isDone = use(process) !== 0;
  kernel().CloseHandle(process);
  return isDone;
}
