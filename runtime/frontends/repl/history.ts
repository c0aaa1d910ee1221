import { dirname } from "node:path";
import { messageOf } from "../../core/result.ts";
import { makePrivateFolder, writePrivateFile } from "../../state/private_file.ts";

const KEPT_LINES = 1000;
const LONGEST_SAVED_LINE = 10_000;
const OWNER_ONLY = 0o600;

/** The lines typed so far, and their file. Lines are appended one by one, so that several REPLs can share it. */
export class History {
  /** Newest first. */
  readonly lines: string[] = [];
  #usable = true;

  constructor(private readonly file: string, private readonly warn: (text: string) => void) {
    this.#withFile(() => {
      makePrivateFolder(dirname(file));
      this.#append("");
      const saved = Deno.readTextFileSync(file).split("\n").filter(Boolean);
      const kept = saved.slice(-KEPT_LINES);
      if (saved.length > 2 * KEPT_LINES) writePrivateFile(file, `${kept.join("\n")}\n`);
      this.lines.push(...kept.reverse());
    });
  }

  /** Makes a line available to the arrow keys and, with `save`, to later runs. */
  add(line: string, { save }: { save: boolean }): void {
    if (line.trim() === "" || line === this.lines[0]) return;
    this.lines.unshift(line);
    if (save && !/^\s/.test(line) && line.length <= LONGEST_SAVED_LINE) this.#withFile(() => this.#append(`${line}\n`));
  }

  #append(text: string): void {
    Deno.writeTextFileSync(this.file, text, { append: true, mode: OWNER_ONLY });
  }

  #withFile(use: () => void): void {
    try {
      if (this.#usable) use();
    } catch (error) {
      this.#usable = false;
      this.warn(`History will not be saved: ${messageOf(error)}`);
    }
  }
}
