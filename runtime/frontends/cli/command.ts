import { ConfigError } from "../../core/result.ts";
import type { Host, HostOptions } from "../../host/host.ts";

export interface Option {
  /** What its value is called in the help, such as `DIR`. An option without one is a switch. */
  value?: string;
  multiple?: true;
  short?: string;
  /** Shell completions for its value. A `value` that ends in `DIR` or `FILE` also completes paths. */
  choices?: readonly string[] | "tools";
  help: string;
}

export type Options = Record<string, Option>;

export type Values<Of extends Options> = {
  [Name in keyof Of]?: Of[Name] extends { multiple: true } ? string[]
    : Of[Name] extends { value: string } ? string
    : boolean;
};

export interface Invocation<Of extends Options> {
  options: Values<Of>;
  /** The words after the command that are not options. */
  operands: string[];
  /** The common options, as options for a host. */
  hostOptions: HostOptions;
  /** The names of toolcrib's own commands. */
  builtIn: string[];
  /** Loads the runtime and opens a host with `hostOptions`. The command disposes of it. */
  openHost(): Promise<Host>;
}

/** What to complete: one of a list of words, a tool's, server's or source's name, a path, or the next argument of a tool. */
export type OperandKind = readonly string[] | "tools" | "servers" | "sources" | "files" | "folders" | {
  tool: string;
  given: string[];
};

export interface Command<Of extends Options = Options> {
  /** One sentence, for the list of commands. */
  summary: string;
  /** The operands in its usage line. */
  usage?: string;
  /** Extra text for `toolcrib COMMAND --help`. */
  details?: string;
  options: Of;
  /** How many operands it takes. The default is none. */
  operands?: { least: number; most: number };
  /** Shell completions for the operand that follows those `given`. */
  completes?(given: string[]): OperandKind;
  /** Returns the exit status, or nothing for 0. A `ConfigError` is reported, with status 2. */
  run(invocation: Invocation<Of>): Promise<number | void> | number | void;
  /** Called with any error that ends the command, even a usage error, so that `--json` can still print a result. */
  onError?(error: unknown, args: readonly string[]): void;
}

export type CommandTable = Record<string, () => Promise<Command>>;

/** Infers the types of a command's option values from its options. */
export function defineCommand<const Of extends Options>(command: Command<Of>): Command {
  return command as Command;
}

/** The command line itself is wrong, as opposed to something that it names. */
export class UsageError extends ConfigError {
  override name = "UsageError";
}
