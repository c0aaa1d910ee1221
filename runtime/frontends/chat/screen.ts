import type { Caller } from "../../gate/caller.ts";
import { printable, printableLine } from "../../shared/printable.ts";
import { hooksFor } from "../terminal/call_tool.ts";
import type { Dialogue } from "../terminal/dialogue.ts";
import { clearStatus, tell } from "../terminal/output.ts";
import { stderrPalette } from "../terminal/palette.ts";
import { clip } from "../terminal/text_width.ts";
import type { Audience } from "./conversation.ts";

const STEP_COLUMNS = 300;

/** A chat at a terminal: the model's words on stdout as they come, and all else on stderr. */
export class Screen implements Audience {
  /** Whether stdout is a pipe that its reader has closed. */
  closed = false;
  /** The first half of a CRLF or of a surrogate pair, which cannot be judged alone. */
  #held = "";
  #midLine = false;

  constructor(private readonly dialogue: Dialogue) {}

  text(piece: string): Promise<void> {
    const text = this.#held + piece;
    this.#held = /^[\r\ud800-\udbff]$/.test(text.slice(-1)) ? text.slice(-1) : "";
    return this.#write(text.slice(0, text.length - this.#held.length));
  }

  async endText(): Promise<void> {
    if (this.#midLine || this.#held) await this.#write(`${this.#held}\n`);
    this.#held = "";
  }

  step(line: string): void {
    tell(stderrPalette.dim(clip(`-> ${printableLine(line)}`, STEP_COLUMNS)));
  }

  remark(text: string): void {
    this.dialogue.remark(text);
  }

  hooksFor(tool: string): Partial<Caller> {
    return hooksFor(this.dialogue, tool);
  }

  async #write(text: string): Promise<void> {
    if (text === "") return;
    clearStatus();
    this.#midLine = !text.endsWith("\n");
    let bytes = new TextEncoder().encode(printable(text.replaceAll("\r\n", "\n")));
    while (bytes.length > 0 && !this.closed) {
      try {
        bytes = bytes.subarray(Deno.stdout.writeSync(bytes));
      } catch (error) {
        if (error instanceof Deno.errors.BrokenPipe) this.closed = true;
        else if ((error as { code?: string }).code === "EAGAIN") await new Promise((wake) => setTimeout(wake, 5));
        else throw error;
      }
    }
  }
}
