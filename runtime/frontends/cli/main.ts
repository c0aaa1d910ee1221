import { own } from "../../core/json.ts";
import { ConfigError, messageOf, ToolError } from "../../core/result.ts";
import { didYouMean } from "../../core/wording.ts";
import type { Host, HostOptions } from "../../host/host.ts";
import { EXIT, statusOfError } from "../terminal/exit_status.ts";
import { indent, table } from "../terminal/layout.ts";
import { trustOffer } from "../terminal/offer_trust.ts";
import { print, remark } from "../terminal/output.ts";
import { closeOnTermination, terminationStatus } from "../terminal/signals.ts";
import { type Command, type CommandTable, type Options, UsageError } from "./command.ts";
import { COMMON_OPTIONS, hostOptionsOf, parseOptions, takeOperand } from "./options.ts";

export interface Program {
  commands: CommandTable;
  version: string;
  /** The checkout's root, when running from one. */
  root?: string;
}

/** The commands whose purpose is to call tools. Other built-in commands open the host only to inspect it. */
const CALLS_TOOLS = ["repl", "call", "run", "chat", "mcp", "ui"];

/** Runs a command line and returns its exit status. */
export async function main(args: readonly string[], { commands, version, root }: Program): Promise<number> {
  // This command is not in the table: help must not list it, and its half-typed arguments would not parse.
  if (args[0] === "__complete") {
    await (await import("./completion.ts")).printCompletions(args.slice(1), commands);
    return EXIT.done;
  }
  const { operand, rest } = takeOperand(args, COMMON_OPTIONS);
  if (operand === "help") return main(["--help", ...rest], { commands, version, root });
  const name = operand ?? Object.keys(commands)[0];
  const builtIn = [...Object.keys(commands), "help"];
  let command: Command | undefined;
  try {
    const load = own(commands, name);
    let words = rest;
    if (load) command = await load();
    else {
      const { commandFromPlugin, pluginArguments } = await import("./commands/plugin.ts");
      command = commandFromPlugin(name, (offered) => unknownCommand(name, [...builtIn, ...offered]));
      words = pluginArguments(rest, COMMON_OPTIONS);
    }
    const { values, operands } = parseOptions(words, { ...command.options, ...COMMON_OPTIONS });
    if (values.help) {
      print(operand === undefined ? await programHelp(commands) : commandHelp(name, command));
      return EXIT.done;
    }
    if (values.version) {
      print(`toolcrib ${version}`);
      return EXIT.done;
    }
    checkOperands(name, command, operands);
    returnToUserFolder(root);
    const hostOptions = { ...hostOptionsOf(values), inspecting: load !== undefined && !CALLS_TOOLS.includes(name) };
    const openHost = () => openHostInTerminal(hostOptions);
    const status = await command.run({ options: values, operands, hostOptions, builtIn, openHost });
    return terminationStatus() ?? status ?? EXIT.done;
  } catch (error) {
    command?.onError?.(error, rest);
    remark(explain(error, own(commands, name) && operand));
    return statusOfError(error);
  }
}

/** Opens a host that can ask whether to trust a folder, and that closes when the process is told to end. */
async function openHostInTerminal(options: HostOptions): Promise<Host> {
  const offerTrust = trustOffer(async () => {
    const { openDialogue } = await import("../terminal/dialogue.ts");
    return openDialogue(() => Deno.exit(EXIT.interrupted));
  });
  const { openHost } = await import("../../host/host.ts");
  const host = await openHost({ ...options, offerTrust });
  closeOnTermination(host);
  return host;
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
  // System errors carry a code and explain themselves. Any other error is a bug in toolcrib, so show its stack.
  const expected = error instanceof ConfigError || error instanceof ToolError || Object.hasOwn(Object(error), "code");
  return expected || !(error instanceof Error) ? messageOf(error) : error.stack ?? error.message;
}

async function programHelp(commands: CommandTable): Promise<string> {
  const rows = await Promise.all(
    Object.entries(commands).map(async ([name, load]) => [name, (await load()).summary]),
  );
  return paragraphs(
    "toolcrib runs TypeScript files as tools for AI agents, each in a sandbox and under a policy.",
    "Usage: toolcrib [COMMAND] [OPTIONS]",
    section("Commands:", rows),
    section("Options, before or after any command:", optionRows(COMMON_OPTIONS)),
    `"toolcrib COMMAND --help" says more about a command.`,
  );
}

function commandHelp(name: string, command: Command): string {
  return paragraphs(
    command.summary,
    `Usage: ${usageLine(name, command)}`,
    command.details,
    section("Options:", optionRows({ ...command.options, ...COMMON_OPTIONS })),
  );
}

function usageLine(name: string, { usage }: Command): string {
  return ["toolcrib", name, usage, "[OPTIONS]"].filter(Boolean).join(" ");
}

function optionRows(options: Options): string[][] {
  return Object.entries(options).map(([name, { value, short, help }]) => [
    `--${name}${value ? ` ${value}` : ""}${short ? `, -${short}` : ""}`,
    help,
  ]);
}

function section(title: string, rows: string[][]): string {
  return [title, ...indent(table(rows))].join("\n");
}

function paragraphs(...texts: (string | undefined)[]): string {
  return texts.filter(Boolean).join("\n\n");
}

/**
 * Changes back to the user's folder. `deno task` starts in the checkout's root and puts the original folder in
 * INIT_CWD. In any other folder that variable was inherited from an unrelated process, and is ignored.
 */
function returnToUserFolder(checkout: string | undefined): void {
  const origin = Deno.env.get("INIT_CWD");
  if (!origin || !checkout) return;
  try {
    if (Deno.realPathSync(Deno.cwd()) === Deno.realPathSync(checkout)) Deno.chdir(origin);
  } catch (error) {
    if (!(error instanceof Deno.errors.NotFound)) throw error;
  }
}

const POLL_MS = 250;

/** Ends this process once its launcher is gone, since a launcher that gets SIGKILL cannot forward the signal. */
export function followLauncher(): void {
  const launcher = Deno.ppid;
  // The variable is inherited, so it counts only when it names the parent.
  if (Deno.env.get("TOOLCRIB_LAUNCHER_PID") !== String(launcher)) return;
  const timer = setInterval(() => {
    if (Deno.ppid === launcher) return;
    clearInterval(timer);
    Deno.kill(Deno.pid, "SIGTERM");
  }, POLL_MS);
  Deno.unrefTimer(timer);
}
