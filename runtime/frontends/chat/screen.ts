import type { Caller } from "../../calls/caller.ts";
import { printable, printableLine } from "../../core/printable.ts";
import { hooksFor } from "../terminal/call_tool.ts";
import type { Dialogue } from "../terminal/dialogue.ts";
import { tell, writeStdout } from "../terminal/output.ts";
import { stderrPalette } from "../terminal/palette.ts";
import { clip } from "../terminal/text_width.ts";
import type { Audience } from "./conversation.ts";

const STEP_COLUMNS = 300;

/** A chat at a terminal: the model's words on stdout as they come, and all else on stderr. */
export class Screen implements Audience {
  /** The first half of a CRLF or of a surrogate pair, which cannot be judged alone. */
  #held = "";
  #midLine = false;

  constructor(private readonly dialogue: Dialogue) {}

  text(piece: string): void {
    const text = this.#held + piece;
    this.#held = /^[\r\ud800-\udbff]$/.test(text.slice(-1)) ? text.slice(-1) : "";
    this.#write(text.slice(0, text.length - this.#held.length));
  }

  endText(): void {
    if (this.#midLine || this.#held) this.#write(`${this.#held}\n`);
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

  #write(text: string): void {
    if (text === "") return;
    this.#midLine = !text.endsWith("\n");
    writeStdout(printable(text.replaceAll("\r\n", "\n")));
  }
}
