// On Windows, a program that has a file open can keep others from reading, replacing, moving or removing it. Virus
// scanners and indexers do so for a moment after each write, and Word or Excel for as long as a document is open.
import { IS_WINDOWS } from "../platform.ts";
import { messageOf, ToolError } from "../result.ts";

/** The pauses between attempts, which add up to about a second. */
const PAUSES_MS = [5, 10, 25, 50, 100, 200, 300, 300];

/** Windows' sharing and lock violations. */
const IN_USE = /\(os error 3[23]\)/;
/** Its "access is denied", which a rename also gets for an open target, and for a folder with an open file in it. */
const DENIED = /\(os error 5\)/;

/** `Deno.renameSync`, which waits briefly for another program to let go. Its error names `shown`. */
export function renameWhenFree(from: string, to: string, shown = to): void {
  whenFree(shown, () => Deno.renameSync(from, to), [IN_USE, DENIED]);
}

/** Throws unless the file could be replaced or moved now, or after a brief wait. It changes nothing. */
export function checkNotHeld(path: string): void {
  try {
    if (IS_WINDOWS) whenFree(path, () => Deno.renameSync(path, path));
  } catch (error) {
    // Any other obstacle is for the real rename to report.
    if (error instanceof ToolError) throw error;
  }
}

/** Runs `action` again while another program holds `path`, and then throws `CONFLICT`. */
export function whenFree<T>(path: string, action: () => T, signs = [IN_USE]): T {
  if (!IS_WINDOWS) return action();
  for (let attempt = 0;; attempt++) {
    try {
      return action();
    } catch (error) {
      const message = messageOf(error);
      if (!signs.some((sign) => sign.test(message))) throw error;
      if (attempt === PAUSES_MS.length) throw heldError(path, IN_USE.test(message));
    }
    // This blocks, since no other code may run while a commit is half made.
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, PAUSES_MS[attempt]);
  }
}

function heldError(path: string, isCertain: boolean): ToolError {
  const cause = isCertain
    ? `Another program has ${path} open`
    : `Another program has ${path} or a file in it open, or you may not change it`;
  return new ToolError(`${cause}. It stays as it was. Close it there, then repeat the call.`, "CONFLICT");
}
