import { untilAborted } from "../../core/async.ts";
import { isObject, type JsonSchema, own } from "../../core/json.ts";
import { type CallResult, failureOf, ToolError } from "../../core/result.ts";
import { didYouMean } from "../../core/wording.ts";
import { callArguments } from "../terminal/call_arguments.ts";
import { hooksFor, showResult } from "../terminal/call_tool.ts";
import { EXIT, statusOfError, statusOfResult } from "../terminal/exit_status.ts";
import { print, remark } from "../terminal/output.ts";
import { renderJson } from "../terminal/render.ts";
import { CALL_SWITCHES, COMMAND_MARK, COMMANDS, type ReplCommand, usageOf } from "./commands.ts";
import { isReference, type Previous, resolveReference, type Session } from "./session.ts";
import { positionalKey, readWords, type Word } from "./split_words.ts";

export interface Outcome {
  status: number;
  /** Whether the line may go in the history file: it is a command, or calls a known tool with no sensitive fields. */
  safeToSave: boolean;
}

/** Runs one line, and reports whatever goes wrong with it. */
export async function runLine(session: Session, line: string, signal: AbortSignal): Promise<Outcome> {
  if (/^\s*(#|$)/.test(line)) return { status: EXIT.done, safeToSave: false };
  try {
    const [{ text: first, typed }, ...words] = readWords(line);
    if (isReference(typed)) return showPrevious(session, typed, words);
    const name = first.replace(COMMAND_MARK, "");
    const command = own(COMMANDS, name);
    if (!command && name === first) return await runCall(session, name, words, signal);
    if (!command) throw invalidInput(`Unknown command "${first}".${didYouMean(name, Object.keys(COMMANDS))}`);

    await untilAborted(session.host.settled(), signal);
    if (signal.aborted) return { status: EXIT.interrupted, safeToSave: false };
    if (session.host.list().some((tool) => tool.name === first)) return await runCall(session, name, words, signal);
    return { status: await runCommand(session, name, command, words, signal), safeToSave: true };
  } catch (error) {
    remark(failureOf(error).error);
    return { status: statusOfError(error), safeToSave: false };
  }
}

function showPrevious({ previous }: Session, reference: string, more: Word[]): Outcome {
  if (more.length > 0) throw invalidInput(`To show ${reference}, write it alone on the line.`);
  print(renderJson(resolveReference(reference, previous)));
  return { status: EXIT.done, safeToSave: true };
}

async function runCommand(
  session: Session,
  name: string,
  command: ReplCommand,
  words: Word[],
  signal: AbortSignal,
): Promise<number> {
  const { operands, switches } = takeSwitches(words.map(({ text }) => text), command.switches ?? []);
  const tooMany = operands.length > (command.operand ? 1 : 0);
  if (tooMany || (operands.length === 0 && command.operand === "TOOL")) {
    throw invalidInput(`Usage: ${usageOf(name, command)}`);
  }
  return await command.run(session, operands[0], switches, signal) ?? EXIT.done;
}

async function runCall(session: Session, name: string, given: Word[], signal: AbortSignal): Promise<Outcome> {
  const { host, dialogue } = session;
  const words = given.map(({ text }) => text);
  const style = { json: words.includes("--json"), dryRun: words.includes("--dry-run") };
  const tool = await untilAborted(host.outline(name), signal);
  let result: CallResult;
  try {
    const { operands, switches } = takeSwitches(words, CALL_SWITCHES);
    if (operands.includes("@-")) {
      throw invalidInput("@- works only in `toolcrib call`: here stdin holds the lines to run.");
    }
    const values = given.filter(({ text }) => !switches.has(text));
    const args = tool && await untilAborted(argumentsOf(values, tool.inputSchema, session.previous), signal);
    if (signal.aborted) return { status: EXIT.interrupted, safeToSave: false };
    const caller = { frontend: "repl", session: session.id, signal, dryRun: style.dryRun } as const;
    result = await host.call(name, tool ? args : {}, { ...caller, ...hooksFor(dialogue, name) });
  } catch (error) {
    if (!(error instanceof ToolError)) throw error;
    result = failureOf(error);
  }
  if (result.success && !style.dryRun) session.previous = { data: result.data };
  showResult(result, style);
  if (!tool) remark(commandHint(name));
  return { status: statusOfResult(result), safeToSave: tool?.sensitive.length === 0 };
}

function argumentsOf(words: Word[], schema: JsonSchema, previous: Previous): Promise<unknown> {
  const positional = positionalKey(words, schema);
  if (words.length === 1 && isReference(words[0].typed)) {
    const whole = resolveReference(words[0].typed, previous);
    if (isObject(whole) || positional === undefined) return Promise.resolve(whole);
  }
  const pairs = words.map(({ text, typed }, at) => {
    if (at === 0 && positional !== undefined) {
      return isReference(typed)
        ? { key: positional, value: resolveReference(typed, previous) }
        : `${positional}=${text}`;
    }
    const [, key, value = ""] = /^([^"'\\={]+)=(.*)$/s.exec(typed) ?? [];
    return isReference(value) ? { key, value: resolveReference(value, previous) } : text;
  });
  return callArguments(pairs, schema);
}

function commandHint(name: string): string {
  if (name === "call") return "Here a call starts with the tool's name.";
  return `"help" lists the commands.${didYouMean(name, Object.keys(COMMANDS))}`;
}

function takeSwitches(words: string[], known: string[]): { operands: string[]; switches: Set<string> } {
  const switches = new Set(words.filter((word) => word.startsWith("--")));
  const unknown = [...switches].find((word) => !known.includes(word));
  if (unknown) {
    const advice = didYouMean(unknown, known) || " If it is part of a value, put the whole value in quotes.";
    throw invalidInput(`Unknown option "${unknown}".${advice}`);
  }
  return { operands: words.filter((word) => !switches.has(word)), switches };
}

function invalidInput(message: string): ToolError {
  return new ToolError(message, "INVALID_INPUT");
}
