import { parseArgs } from "node:util";
import { type Command, defineCommand, type Options, type UsageError } from "./command.ts";
import { runInTerminal } from "./run_in_terminal.ts";

/** What a name that is none of toolcrib's commands runs: a plugin's command, or else the refusal. */
export function pluginCommand(name: string, unknown: (offered: string[]) => UsageError): Command {
  return defineCommand({
    summary: "A plugin's command.",
    options: {},
    operands: { least: 0, most: Infinity },
    async run({ operands, openHost }) {
      await using host = await openHost();
      const offered = host.plugins().flatMap(({ commands }) => commands);
      if (!offered.includes(name)) throw unknown(offered);
      return await runInTerminal(host, { kind: "command", name, args: operands });
    },
  });
}

/** Moves all but the `known` options behind a `--`, so that the plugin gets them as they were typed. The user's own `--` goes. */
export function passingOn(args: readonly string[], known: Options): string[] {
  const options = Object.fromEntries(
    Object.entries(known).filter(([, { value }]) => value).map(([name]) => [name, { type: "string" as const }]),
  );
  const { tokens } = parseArgs({ args: [...args], options, strict: false, tokens: true });
  const terminator = tokens.find(({ kind }) => kind === "option-terminator")?.index;
  const ours = tokens
    .flatMap((token) =>
      token.kind === "option" && Object.hasOwn(options, token.name)
        ? token.inlineValue ? [token.index] : [token.index, token.index + 1]
        : []
    );
  return [
    ...args.filter((_, index) => ours.includes(index)),
    "--",
    ...args.filter((_, index) => !ours.includes(index) && index !== terminator),
  ];
}
