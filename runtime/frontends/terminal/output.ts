import { printable } from "../../core/printable.ts";

// Writes are synchronous, so that the two streams stay in order and nothing is lost when the process exits.

const ERASE_ROW = "\x1b[K";
const CURSOR_UP = "\x1b[A";

const encoder = new TextEncoder();
let stdoutClosed = false;
let statusRows = 0;

/** Writes a line to stdout. The text must already be safe for a terminal. */
export function print(text: string): void {
  writeStdout(`${text}\n`);
}

export function writeStdout(text: string): void {
  clearStatus();
  if (stdoutClosed) return;
  try {
    writeAll(Deno.stdout, text);
  } catch (error) {
    if (!(error instanceof Deno.errors.BrokenPipe)) throw error;
    stdoutClosed = true;
  }
}

/** Whether stdout is a pipe that its reader has closed, as `head` does. */
export function stdoutIsClosed(): boolean {
  return stdoutClosed;
}

/** Writes a line to stderr. The text must already be safe for a terminal. */
export function printStderr(text: string): void {
  writeStderr(`${text}\n`);
}

/** Writes a message from toolcrib itself to stderr. The text is escaped here. */
export function remark(text: string): void {
  printStderr(asRemark(text));
}

export function asRemark(text: string): string {
  return `toolcrib: ${printable(text)}`;
}

export function writeStderr(text: string): void {
  const erase = statusRows === 0 ? "" : `\r${ERASE_ROW}${`${CURSOR_UP}${ERASE_ROW}`.repeat(statusRows - 1)}`;
  statusRows = 0;
  try {
    writeAll(Deno.stderr, erase + text);
  } catch {
    // There is nowhere left to report this.
  }
}

/** Shows rows that the next output replaces. Each must fit the terminal, and stderr must be one that `canRedraw`. */
export function showStatus(...rows: string[]): void {
  writeStderr(rows.join("\n"));
  statusRows = rows.length;
}

export function clearStatus(): void {
  if (statusRows > 0) writeStderr("");
}

export function canRedraw(stream: { isTerminal(): boolean }): boolean {
  return stream.isTerminal() && Deno.env.get("TERM") !== "dumb";
}

/** The width of the terminal that `stream` writes to; unlimited for a pipe or a file. */
export function columnsOf(stream: { isTerminal(): boolean }): number {
  return (stream.isTerminal() && Deno.consoleSize().columns) || Infinity;
}

function writeAll(stream: { writeSync(bytes: Uint8Array): number }, text: string): void {
  for (let bytes = encoder.encode(text); bytes.length > 0;) {
    try {
      bytes = bytes.subarray(stream.writeSync(bytes));
    } catch (error) {
      if ((error as { code?: string }).code !== "EAGAIN") throw error;
      // Another process that shares the pipe has made it non-blocking, and it is full.
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5);
    }
  }
}

export type Palette = Record<"bold" | "dim" | "red" | "green" | "yellow" | "cyan", (text: string) => string>;

export function palette(coloured: boolean): Palette {
  const style = (on: number, off: number) => (text: string) =>
    coloured && text !== "" ? `\x1b[${on}m${text}\x1b[${off}m` : text;
  return {
    bold: style(1, 22),
    dim: style(2, 22),
    red: style(31, 39),
    green: style(32, 39),
    yellow: style(33, 39),
    cyan: style(36, 39),
  };
}

const allowsColour = !Deno.env.get("NO_COLOR");

export const stdoutPalette = palette(allowsColour && canRedraw(Deno.stdout));
export const stderrPalette = palette(allowsColour && canRedraw(Deno.stderr));
