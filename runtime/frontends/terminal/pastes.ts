const START = "\x1b[200~";
const END = "\x1b[201~";
/** No person types the next line this soon after Enter. */
const BURST_MS = 30;
/** The editor's time for a line grows with the square of its length. */
const LONGEST_IN_EDITOR = 1_000;

/** What makes a terminal mark the start and the end of a paste, and what stops that. */
export const MARK_PASTES = { on: "\x1b[?2004h", off: "\x1b[?2004l" };

/**
 * Keeps a paste of several lines together. The line editor gets a short label for it, which `expand` replaces. In a
 * terminal that does not mark pastes, lines that arrive in one burst count as one.
 */
export class Pastes {
  readonly #texts = new Map<string, string>();
  readonly #labels = new Map<string, string>();
  /** Keys that may belong to a paste that has not ended. */
  #held = "";
  #isMarked = false;
  #timer?: ReturnType<typeof setTimeout>;

  constructor(private readonly onKeys: (keys: string) => void) {}

  take(keys: string): void {
    clearTimeout(this.#timer);
    // A mark may have been split between two reads.
    let from = Math.max(0, this.#held.length - END.length);
    this.#held += keys;
    while (this.#takeMark(from)) from = 0;
    if (this.#isMarked) return;
    // A key is a few bytes, so anything longer is waited for, as are a line break and the beginning of a mark.
    const held = this.#held;
    const mayGoOn = held.length > START.length || /[\r\n]/.test(held) ||
      START.startsWith(held.slice(held.lastIndexOf("\x1b")));
    if (mayGoOn) this.#timer = setTimeout(() => this.#endBurst(), BURST_MS);
    else this.#endBurst();
  }

  /** Drops an unfinished paste. Returns whether there was one. */
  discardHeld(): boolean {
    const wasHeld = this.#held !== "";
    clearTimeout(this.#timer);
    this.#held = "";
    this.#isMarked = false;
    return wasHeld;
  }

  /** The label that stands for `text` in the editor, or the text itself if it is one short, plain line. */
  label(text: string): string {
    if (text.length <= LONGEST_IN_EDITOR && !/\p{Cc}/u.test(text)) return text;
    const count = text.trimEnd().split("\n").length;
    const label = this.#labels.get(text) ?? `[paste ${this.#labels.size + 1}: ${count} line${count === 1 ? "" : "s"}]`;
    this.#labels.set(text, label);
    this.#texts.set(label, text);
    return label;
  }

  expand(line: string): string {
    return line.replace(/\[paste \d+: \d+ lines?\]/g, (label) => this.#texts.get(label) ?? label);
  }

  /** Passes on what stands before the next mark. Returns whether there was one. */
  #takeMark(from: number): boolean {
    const at = this.#held.indexOf(this.#isMarked ? END : START, from);
    if (at < 0) return false;
    const before = this.#held.slice(0, at);
    this.#held = this.#held.slice(at + END.length);
    this.onKeys(this.#isMarked ? this.#labelPasted(before) : before);
    this.#isMarked = !this.#isMarked;
    return true;
  }

  /** The last line break of a burst is taken as Enter, since nothing tells the two apart. */
  #endBurst(): void {
    const keys = this.#held;
    this.#held = "";
    const text = keys.replace(/(\r\n?|\n)$/, "");
    const isPaste = text.length > LONGEST_IN_EDITOR || /[\r\n]/.test(text.trim());
    this.onKeys(isPaste ? this.#labelPasted(text) + keys.slice(text.length) : keys);
  }

  #labelPasted(text: string): string {
    return this.label(text.replace(/\r\n?/g, "\n"));
  }
}
