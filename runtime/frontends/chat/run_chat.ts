import type { Caller } from "../../calls/caller.ts";
import { printable, printableLine } from "../../core/printable.ts";
import { ConfigError, ToolError } from "../../core/result.ts";
import type { Agent, Host } from "../../host/host.ts";
import { hooksFor } from "../terminal/call_tool.ts";
import { type Dialogue, openDialogue } from "../terminal/dialogue.ts";
import { EXIT, statusOfError } from "../terminal/exit_status.ts";
import { clip } from "../terminal/layout.ts";
import type { LineSource } from "../terminal/line_source.ts";
import { printStderr, stderrPalette, stdoutIsClosed, writeStdout } from "../terminal/output.ts";
import { Interrupts } from "../terminal/signals.ts";
import { ContextWindow } from "./context.ts";
import { type ChatView, Conversation, RepeatLimiter } from "./conversation.ts";
import type { Endpoint } from "./endpoint.ts";
import { skillArgumentsOf } from "./model_text.ts";

export interface ChatOptions {
  prompt?: string;
  model?: string;
  agent?: string;
  /** The context window, in tokens. */
  context?: string;
  /** `NAME=VALUE`, for the active skills. */
  arg?: string[];
}

interface Chat {
  host: Host;
  session: string;
  conversation: Conversation;
  view: TerminalView;
}

/** Answers the prompt, or else each line of stdin, and returns the exit status. */
export async function runChat(host: Host, endpoint: Endpoint, options: ChatOptions): Promise<number> {
  if (options.prompt?.trim() === "") throw new ConfigError("The prompt is empty. Leave it out to chat line by line.");
  await host.settled();
  const agent = options.agent === undefined ? undefined : agentNamed(host, options.agent);
  const model = options.model ?? agent?.model ?? Deno.env.get("TOOLCRIB_MODEL");
  if (!model) throw new ConfigError("Name a model with --model, or in TOOLCRIB_MODEL.");
  const window = new ContextWindow(endpoint, options.context);
  const session = crypto.randomUUID();
  const skillArguments = skillArgumentsOf(options.arg ?? [], host.activeSkills(session));

  using interrupts = new Interrupts();
  using dialogue = await openDialogue(interrupts.interrupt, { joinsPastes: true });
  const view = new TerminalView(dialogue);
  const repeats = new RepeatLimiter();
  const conversation = new Conversation({ host, endpoint, view, repeats, window, model, skillArguments, agent });
  const chat = { host, session, conversation, view };
  if (options.prompt !== undefined) return await takeTurn(chat, options.prompt, interrupts.nextStep());
  if (dialogue.lines.interactive) {
    view.remark(`${model} at ${endpoint.url.origin}. Policy: ${host.policyLabel}. Type /clear or /exit.`);
  }
  return await chatLoop(chat, dialogue.lines, interrupts);
}

/** For piped lines, the first turn that fails sets the status, and Ctrl-C ends them all, as in the REPL. */
async function chatLoop(chat: Chat, lines: LineSource, interrupts: Interrupts): Promise<number> {
  const history: string[] = [];
  let status: number = EXIT.done;
  while (!stdoutIsClosed()) {
    const signal = interrupts.nextStep();
    const prompt = lines.interactive ? stderrPalette.bold("you> ") : "";
    const typed = await lines.read(prompt, { signal, history });
    const line = typed?.trim();
    if (line === "/exit" || (line === undefined && !signal.aborted)) break;
    if (line === "/clear") chat.conversation.clear();
    else if (lines.interactive && /^\/[a-z?]+$/.test(line ?? "")) {
      chat.view.remark("The commands are /clear and /exit.");
    } else if (typed && line) {
      history.unshift(typed);
      // The first line of a pasted block keeps its indentation, like the others.
      const outcome = await takeTurn(chat, line.includes("\n") ? typed.trimEnd() : line, signal);
      status ||= outcome;
    }
    if (signal.aborted && !lines.interactive) return EXIT.interrupted;
  }
  return lines.interactive ? EXIT.done : status;
}

async function takeTurn(
  { host, session, conversation, view }: Chat,
  input: string,
  signal: AbortSignal,
): Promise<number> {
  const caller: Caller = { frontend: "chat", session, signal };
  try {
    const answer = await host.around({ kind: "chat", input }, caller, () => conversation.turn(input, caller));
    if (answer.trim() === "") view.remark("The model gave no answer.");
    return EXIT.done;
  } catch (error) {
    if (!(error instanceof ToolError)) throw error;
    view.remark(error.message);
    return signal.aborted ? EXIT.interrupted : statusOfError(error);
  }
}

function agentNamed(host: Host, name: string): Agent {
  const agent = host.agents().find((one) => one.name === name);
  if (agent) return agent;
  const names = host.agents().map((one) => one.name).join(", ");
  throw new ConfigError(
    `There is no agent "${name}". ${names ? `The agents are: ${names}.` : "No plugin brings one."}`,
  );
}

const STEP_COLUMNS = 300;

/** Shows a chat in a terminal. The model's text streams to stdout, and everything else goes to stderr. */
class TerminalView implements ChatView {
  /** A trailing CR or high surrogate, held back until the next piece shows what follows it. */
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
    printStderr(stderrPalette.dim(clip(`-> ${printableLine(line)}`, STEP_COLUMNS)));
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
