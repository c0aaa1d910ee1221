import { own } from "../../core/json.ts";
import { ConfigError, messageOf, ToolError } from "../../core/result.ts";
import { didYouMean } from "../../core/wording.ts";
import { EXIT, statusOfError } from "../terminal/exit_status.ts";
import { trustOffer } from "../terminal/offer_trust.ts";
import { print, remark } from "../terminal/output.ts";
import { closeOnTermination, terminationStatus } from "../terminal/stop_signal.ts";
import { type Command, type CommandTable, UsageError } from "./command.ts";
import { COMMON_OPTIONS, hostOptionsOf } from "./common_options.ts";
import { commandHelp, programHelp, usageLine } from "./help.ts";
import { parseOptions, takeOperand } from "./parse_options.ts";
import { returnToUserFolder } from "./user_folder.ts";

export interface Program {
  commands: CommandTable;
  version: string;
  /** The checkout's root, when running from one. */
  root?: string;
}

/** The commands that are there to call tools, as a plugin's commands are too. Any other only inspects. */
const CALLS_TOOLS = ["repl", "call", "run", "chat", "mcp"];

/** Runs a command line and gives its exit status. */
export async function main(args: readonly string[], { commands, version, root }: Program): Promise<number> {
  // Not in the table: help must not list it, and its arguments are a half-typed line that would not parse.
  if (args[0] === "__complete") {
    await (await import("./completion/answer.ts")).answerShell(args.slice(1), commands);
    return EXIT.done;
  }
  const { operand, rest } = takeOperand(args, COMMON_OPTIONS);
  if (operand === "help") return main(["--help", ...rest], { commands, version, root });
  const name = operand ?? Object.keys(commands)[0];
  const builtIn = [...Object.keys(commands), "help"];
  let command: Command | undefined;
  try {
    const load = own(commands, name);
    const plugins = load ? undefined : await import("./plugin_command.ts");
    command = plugins?.pluginCommand(name, (offered) => unknownCommand(name, [...builtIn, ...offered])) ??
      (await load!()).default;
    const { values, operands } = parseOptions(plugins?.passingOn(rest, COMMON_OPTIONS) ?? rest, {
      ...command.options,
      ...COMMON_OPTIONS,
    });
    if (values.help) print(operand === undefined ? await programHelp(commands) : commandHelp(name, command));
    else if (values.version) print(`toolcrib ${version}`);
    else {
      checkOperands(name, command, operands);
      returnToUserFolder(root);
      const hostOptions = { ...hostOptionsOf(values), inspecting: load !== undefined && !CALLS_TOOLS.includes(name) };
      const offerTrust = trustOffer(async () =>
        (await import("../terminal/dialogue.ts")).openDialogue(() => Deno.exit(EXIT.interrupted))
      );
      const openHost = async () => {
        const host = await (await import("../../host/host.ts")).openHost({ ...hostOptions, offerTrust });
        closeOnTermination(host);
        return host;
      };
      const status = await command.run({ options: values, operands, hostOptions, builtIn, openHost });
      return terminationStatus() ?? status ?? EXIT.done;
    }
    return EXIT.done;
  } catch (error) {
    command?.onError?.(error, rest);
    remark(explain(error, own(commands, name) && operand));
    return statusOfError(error);
  }
}

function unknownCommand(name: string, commands: string[]): UsageError {
  const hint = didYouMean(name, commands) || ` To run a tool, write "toolcrib call ${name}".`;
  return new UsageError(`Unknown command "${name}".${hint}`);
}

function checkOperands(name: string, command: Command, operands: string[]): void {
  const { least = 0, most = 0 } = command.operands ?? {};
  if (operands.length >= least && operands.length <= most) return;
  const fault = operands.length < least ? "An argument is missing" : `Unexpected argument "${operands[most]}"`;
  throw new UsageError(`${fault}. Usage: ${usageLine(name, command)}`);
}

function explain(error: unknown, command: string | undefined): string {
  if (error instanceof UsageError) return `${error.message}\nSee "toolcrib ${command ? `${command} ` : ""}--help".`;
  // The system's errors carry a code and explain themselves. Any other is a fault in toolcrib, and its stack helps.
  const expected = error instanceof ConfigError || error instanceof ToolError || Object.hasOwn(Object(error), "code");
  return expected || !(error instanceof Error) ? messageOf(error) : error.stack ?? error.message;
}
