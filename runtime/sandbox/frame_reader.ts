import { LineSplitter } from "../core/lines.ts";

/** Splits a process's output into frames (lines that start with `mark`) and noise, holding a bounded amount of either. */
export class FrameReader {
  readonly #lines = new LineSplitter();
  /** What the unfinished line is known to be. */
  #state: "undecided" | "frame" | "noise" = "undecided";

  constructor(
    private readonly mark: string,
    private readonly limit: number,
    private readonly to: { frame(json: string): void; noise(text: string): void; overflow(): void },
  ) {}

  push(bytes: Uint8Array): void {
    let noise = "";
    for (const line of this.#lines.push(bytes)) {
      this.#classify(line);
      if (this.#isOversized(line)) this.to.overflow();
      else if (this.#state === "frame") this.to.frame(line.slice(this.mark.length));
      else if (this.#state === "noise" || line !== "") noise += `${line}\n`;
      this.#state = "undecided";
    }
    this.#classify(this.#lines.partial);
    if (this.#isOversized(this.#lines.partial)) {
      this.#lines.takePartial();
      this.#state = "noise";
      this.to.overflow();
    }
    // Noise is passed on without waiting for its line to end, so that it takes no memory here.
    if (this.#state === "noise") noise += this.#lines.takePartial();
    if (noise !== "") this.to.noise(noise);
  }

  #classify(line: string): void {
    if (this.#state !== "undecided") return;
    if (line.startsWith(this.mark)) this.#state = "frame";
    else if (!this.mark.startsWith(line)) this.#state = "noise";
  }

  #isOversized(line: string): boolean {
    return this.#state === "frame" && line.length > this.limit;
  }
}
