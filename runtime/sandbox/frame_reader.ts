/** Splits a process's output into frames (lines that start with `mark`) and noise, holding a bounded amount of either. */
export class FrameReader {
  readonly #decoder = new TextDecoder();
  /** The start of the current line, while it may still turn out to be a frame. */
  #line = "";
  #state: "undecided" | "frame" | "noise" = "undecided";

  constructor(
    private readonly mark: string,
    private readonly limit: number,
    private readonly to: { frame(json: string): void; noise(text: string): void; overflow(): void },
  ) {}

  push(bytes: Uint8Array): void {
    const text = this.#decoder.decode(bytes, { stream: true });
    let noise = "";
    for (let start = 0; start < text.length;) {
      const newline = text.indexOf("\n", start);
      const end = newline < 0 ? text.length : newline;
      this.#line += text.slice(start, end);
      start = end + 1;
      if (this.#state === "undecided") {
        if (this.#line.startsWith(this.mark)) this.#state = "frame";
        else if (!this.mark.startsWith(this.#line)) this.#state = "noise";
      }
      if (this.#state === "frame" && this.#line.length > this.limit) {
        [this.#line, this.#state] = ["", "noise"];
        this.to.overflow();
      }
      if (this.#state === "frame") {
        if (newline >= 0) this.to.frame(this.#line.slice(this.mark.length));
      } else if (this.#state === "noise" || (newline >= 0 && this.#line !== "")) {
        noise += newline < 0 ? this.#line : `${this.#line}\n`;
        this.#line = "";
      }
      if (newline >= 0) [this.#line, this.#state] = ["", "undecided"];
    }
    if (noise !== "") this.to.noise(noise);
  }
}
