// What rules need to know of a command line. This is loaded, and with it the parser, when a rule first meets one.
import { bareText } from "../command_match.ts";
import { commandApprover } from "./approve_command.ts";
import { commandsRun, withoutGlobalOptions } from "./commands_run.ts";
import { type Discard, gitDiscards, type Surroundings } from "./git_discards.ts";
import { literalCommands } from "./literal_commands.ts";
import { programOf } from "./parse.ts";

const literalIn = rememberingLast(literalCommands);
const runBy = rememberingLast(commandsRun);

/** Each command that a line may run, in each form that a rule which restricts could give it. */
export const spellingsIn: (line: string) => string[] = rememberingLast((line) => {
  const { commands, pieces } = runBy(line);
  const spellings = commands.flatMap((words) => [
    words,
    [programOf(words[0]), ...words.slice(1)],
    ...withoutGlobalOptions(words),
  ]);
  return [...new Set([...pieces, ...spellings.map((words) => bareText(words.join(" ")))])];
});

/** For each command of a list or pipeline, whether one of `patterns` approves it. Empty for any other line. */
export function approvedIn(line: string, patterns: string[]): boolean[] {
  const approvers = patterns.map(commandApprover);
  return (literalIn(line) ?? []).map((command) => approvers.some((approves) => approves(command)));
}

export function discardsIn(line: string, surroundings: Surroundings): Discard[] {
  return gitDiscards(runBy(line).commands, surroundings);
}

/** Each rule asks about the same line in turn, and a call is judged more than once. */
function rememberingLast<T>(read: (line: string) => T): (line: string) => T {
  let last: { line: string; result: T } | undefined;
  return (line) => {
    if (last?.line !== line) last = { line, result: read(line) };
    return last.result;
  };
}
