import type { Answer, ApprovalRequest, Choice, LogEntry, Progress, Question, Refusal } from "../../calls/caller.ts";
import { printableLine } from "../../core/printable.ts";
import { clip, wrap } from "./layout.ts";
import { type LineSource, PipedLines } from "./line_source.ts";
import { asRemark, canRedraw, columnsOf, showStatus, stderrPalette as paint } from "./output.ts";
import { textLines } from "./render.ts";

type Prompt = Pick<ApprovalRequest, "text" | "choices" | "signal"> & { wholeText?(): string | Promise<string> };

const OUTPUT_ROWS = 8;
const OUTPUT_TAIL_CHARS = 4_000;

/** As in `n: use the other file`. */
const REFUSAL = /^\s*no?\s*[\s:,]\s*(\S.*)$/i;
export const REFUSAL_HINT = 'A no can carry a sentence for the model, as in "n: use the other file".';

const LEVEL_COLOURS: Partial<Record<LogEntry["level"], typeof paint.dim>> = { error: paint.red, warning: paint.yellow };

/**
 * A dialogue on stdin and stderr. `onInterrupt` is called for a Ctrl-C that arrives as a key and not as a signal. With
 * `joinsPastes`, several lines that are pasted into a terminal are read as one.
 */
export async function openDialogue(onInterrupt: () => void, { joinsPastes = false } = {}): Promise<Dialogue> {
  if (!Deno.stdin.isTerminal()) return new Dialogue(new PipedLines());
  const { TypedLines } = await import("./typed_lines.ts");
  return new Dialogue(new TypedLines(onInterrupt, joinsPastes));
}

/** The interaction between a running call and the user: approvals, questions, logs and progress. */
export class Dialogue implements Disposable {
  #queue: Promise<unknown> = Promise.resolve();
  /** Lines held back while a prompt is open, so that a tool cannot scroll it away or add to it. */
  #held?: string[];
  /** The end of what the running command has printed, and the length of all of it. */
  #output = { tail: "", length: 0 };

  constructor(readonly lines: LineSource) {}

  /** Never answers "view": the whole text is shown here, so that no other prompt can come between. */
  confirm({ text, wholeText, choices, signal }: Prompt): Promise<Answer | Refusal> {
    return this.#enqueue(signal, "no", async () => {
      const answer = await this.#choose(text, choices, signal);
      if (answer !== "view") return answer;
      return await this.#choose(await wholeText?.() ?? text, choices.filter(({ answer }) => answer !== "view"), signal);
    });
  }

  ask({ tool, server, question, options = [], signal }: Question): Promise<string | undefined> {
    return this.#enqueue(signal, undefined, async () => {
      const said = [...textLines(question), ...options.map((option, i) => `${i + 1}. ${printableLine(option)}`)];
      const asker = server === undefined ? `tool ${tool}` : `server ${server}`;
      const heading = `The ${printableLine(asker)} has a question. Your answer goes to it, and approves nothing.`;
      const text = [paint.cyan(heading), ...said.flatMap((line) => marked(paint.cyan("| "), 2, line))].join("\n");
      const answer = (await this.lines.read("Your answer: ", { question: text, signal }))?.trim();
      if (!answer) return undefined;
      const isOptionNumber = /^\d+$/.test(answer) && !options.includes(answer);
      return isOptionNumber ? options[Number(answer) - 1] ?? answer : answer;
    });
  }

  log({ tool, level, message }: LogEntry): void {
    const mark = `[${printableLine(tool)}] ${level === "info" ? "" : `${level}: `}`;
    const colour = LEVEL_COLOURS[level] ?? paint.dim;
    const rows = textLines(message).flatMap((line) => marked(colour(mark), mark.length, line));
    for (const row of rows) this.#say(row);
  }

  progress(tool: string, { progress, total, message = "", isOutput }: Progress): void {
    if (this.#held) return;
    if (isOutput) return this.#showOutput(tool, message, progress);
    const line = printableLine(`[${tool}] ${progress}${total === undefined ? "" : `/${total}`} ${message}`).trimEnd();
    if (canRedraw(Deno.stderr)) showStatus(paint.dim(clip(line, columnsOf(Deno.stderr) - 1)));
    else this.#say(line);
  }

  /** Shows a message from toolcrib itself. The text is escaped here. */
  remark(text: string): void {
    this.#say(asRemark(text));
  }

  [Symbol.dispose](): void {
    this.lines[Symbol.dispose]();
  }

  /** A terminal shows the last few lines, which the result then replaces. A pipe or a file gets every line. */
  #showOutput(tool: string, text: string, length: number): void {
    if (!canRedraw(Deno.stderr)) return this.log({ tool, level: "info", message: text });
    const isContinued = length - text.length === this.#output.length && length > text.length;
    this.#output = { length, tail: ((isContinued ? this.#output.tail : "") + text).slice(-OUTPUT_TAIL_CHARS) };
    // A progress bar redraws its line after a carriage return.
    const latest = this.#output.tail.replace(/\r+(?=\n|$)/g, "").split("\n").map((line) => line.split("\r").at(-1));
    const lines = textLines(latest.join("\n").replaceAll("\t", "    ")).slice(-OUTPUT_ROWS);
    const width = columnsOf(Deno.stderr) - 1;
    showStatus(...lines.map((line) => paint.dim(clip(`[${printableLine(tool)}] ${line}`, width))));
  }

  async #choose(text: string, choices: readonly Choice[], signal: AbortSignal): Promise<Answer | Refusal> {
    const menu = choices.map(({ key, label }) => `[${key}] ${label}`).join("  ");
    const prompt = `Allow? [${choices.map(({ key }) => key).join("/")}] `;
    let question = `${text.trimEnd()}\n${paint.bold(menu)}`;
    while (true) {
      const line = await this.lines.read(prompt, { question, signal });
      if (line === undefined) return "no";
      const choice = choiceFor(line, choices);
      if (choice) return choice.answer;
      const message = REFUSAL.exec(line)?.[1];
      if (message) return { answer: "no", message };
      if (!this.lines.interactive) {
        this.remark(`The next line of input is none of the answers on offer, so it counts as "no".`);
        return "no";
      }
      question = `Answer with one of: ${menu}\n${REFUSAL_HINT}`;
    }
  }

  #say(line: string): void {
    if (this.#held) this.#held.push(line);
    else this.lines.interject(line);
  }

  /** Runs `prompt` once the earlier prompts have ended, and holds back other output while it is open. */
  #enqueue<T>(signal: AbortSignal, unanswered: NoInfer<T>, prompt: () => Promise<T>): Promise<T> {
    const turn = this.#queue.then(async () => {
      if (signal.aborted) return unanswered;
      const held: string[] = this.#held = [];
      try {
        return await prompt();
      } finally {
        this.#held = undefined;
        for (const line of held) this.#say(line);
      }
    });
    this.#queue = turn.catch(() => {});
    return turn;
  }
}

function choiceFor(line: string, choices: readonly Choice[]): Choice | undefined {
  const typed = line.trim();
  const lower = typed.toLowerCase();
  return choices.find(({ key }) => key === typed) ??
    choices.find(({ key, answer, label }) => [key, answer, label].includes(lower));
}

/**
 * Wraps a tool's line into rows that each start with `mark`. If the terminal wrapped it, the tool could start a row
 * with text that looks like toolcrib's.
 */
function marked(mark: string, markWidth: number, line: string): string[] {
  return wrap(line.replaceAll("\t", "    "), columnsOf(Deno.stderr) - markWidth).map((row) => mark + row);
}
