export interface ReadOptions {
  /** Ends the wait. The line that was waited for stays for the next read. */
  signal?: AbortSignal;
  /** Makes the line an answer: this is shown first, and nothing typed at a terminal before then counts. */
  question?: string;
  /** Earlier lines, newest first. */
  history?: readonly string[];
  /** Given the text before the cursor: its possible endings, and the part of it that they replace. */
  complete?: (line: string) => [string[], string];
}

/** Lines from stdin, one read at a time. */
export interface LineSource extends Disposable {
  /** Whether a person types them. */
  readonly interactive: boolean;
  /** The next line, or nothing at the end of input or once `signal` has aborted. */
  read(prompt: string, options?: ReadOptions): Promise<string | undefined>;
  /** Writes a line to stderr without garbling what is being typed. */
  interject(text: string): void;
}
