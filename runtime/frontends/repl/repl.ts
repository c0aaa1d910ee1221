import { dirname, join } from "node:path";
import { printableLine } from "../../core/printable.ts";
import { messageOf } from "../../core/result.ts";
import type { Host, HostOptions } from "../../host/host.ts";
import { homeFolders } from "../../state/home.ts";
import { makePrivateFolder, writePrivateFile } from "../../state/private_file.ts";
import { openDialogue } from "../terminal/dialogue.ts";
import { EXIT } from "../terminal/exit_status.ts";
import { printStderr, remark, stderrPalette, stdoutIsClosed } from "../terminal/output.ts";
import { pathArgumentsOf } from "../terminal/schema_shape.ts";
import { closeOnTermination, Interrupts } from "../terminal/signals.ts";
import { complete } from "./complete.ts";
import { runLine } from "./run_line.ts";
import { Session } from "./session.ts";

/** Runs lines from stdin until it ends, and returns the exit status. */
export async function runRepl(options: HostOptions): Promise<number> {
  let onInterrupt = (): void => Deno.exit(EXIT.interrupted);
  using dialogue = await openDialogue(() => onInterrupt());
  await using session = await Session.open(options, dialogue);
  closeOnTermination(session);
  using interrupts = new Interrupts();
  onInterrupt = interrupts.interrupt;
  if (dialogue.lines.interactive) return await runInteractive(session, interrupts);
  return await runScript(session, interrupts);
}

async function runInteractive(session: Session, interrupts: Interrupts): Promise<number> {
  const history = new History(join(homeFolders().state, "repl_history"), remark);
  const places = session.host.workspaces.map(({ path }) => path).join(", ");
  printStderr(printableLine(`Workspace: ${places}. Policy: ${session.host.policyLabel}.`));
  printStderr(stderrPalette.dim(`Type "help" for help, "list" for the tools, or "exit".`));

  while (!session.ended && !stdoutIsClosed()) {
    const signal = interrupts.nextStep();
    const line = await session.dialogue.lines.read(stderrPalette.bold("toolcrib> "), {
      signal,
      history: history.lines,
      complete: (text) => complete(text, toolsToComplete(session.host), session.host.workspaces),
    });
    if (signal.aborted) continue;
    if (line === undefined) break;
    const { safeToSave } = await runLine(session, line, signal);
    history.add(line, { save: safeToSave });
  }
  return EXIT.done;
}

function toolsToComplete(host: Host) {
  return host.list().map((tool) => ({ ...tool, pathArguments: pathArgumentsOf(host.declaredSchema(tool.name)) }));
}

/** Every line runs, and the first that fails sets the status. Ctrl-C ends the script. */
async function runScript(session: Session, interrupts: Interrupts): Promise<number> {
  const signal = interrupts.nextStep();
  let status: number = EXIT.done;
  while (!session.ended && !stdoutIsClosed()) {
    const line = await session.dialogue.lines.read("", { signal });
    if (line === undefined) break;
    const outcome = await runLine(session, line, signal);
    status ||= outcome.status;
  }
  return signal.aborted ? EXIT.interrupted : status;
}

const KEPT_LINES = 1000;
const LONGEST_SAVED_LINE = 10_000;
const OWNER_ONLY = 0o600;

/** The lines typed so far, and their file. Lines are appended one by one, so that several REPLs can share it. */
class History {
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
