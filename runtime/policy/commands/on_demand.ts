// The way into this folder. The rest of it needs the shell parser, which most starts do without.
import type { JsonObject } from "../../core/json.ts";
import type { Subject } from "../policy.ts";

type CommandRules = typeof import("./command_rules.ts");

let loaded: CommandRules | undefined;

export async function loadCommandRules(): Promise<void> {
  loaded ??= await import("./command_rules.ts");
}

export function commandRules(): CommandRules {
  if (!loaded) throw new Error("A command cannot be judged before prepareToDecide has loaded the shell parser.");
  return loaded;
}

/** A call's command line, if a POSIX shell is known to get it as it is. Another tool may read its own in any way. */
export function shellLineOf(subject: Subject, args: JsonObject): string | undefined {
  return subject.usesPowerShell ? undefined : commandLineOf(subject, args);
}

/** A call's command line, in whichever language. It is only for rules that restrict, which may read it loosely. */
export function commandLineOf({ name }: Subject, { command }: JsonObject): string | undefined {
  return name === "run_shell" && typeof command === "string" ? command : undefined;
}
