import { dirname } from "node:path";
import { parseArgs } from "node:util";
import { printableLine } from "../../../core/printable.ts";
import { runInTerminal } from "../../terminal/call_tool.ts";
import { print, remark } from "../../terminal/output.ts";
import { renderJson } from "../../terminal/render.ts";
import { type Command, defineCommand, type Options, UsageError } from "../command.ts";

export const pluginCommand = defineCommand({
  summary: "List the plugins, what each brings, and why one failed to load.",
  usage: "list",
  operands: { least: 0, most: 1 },
  options: { json: { help: "Print them as JSON" } },
  async run({ operands: [verb = "list"], options, builtIn, openHost }) {
    if (verb !== "list") throw new UsageError("Usage: toolcrib plugin list");
    await using host = await openHost();
    const { tools, problems } = await host.sources();
    const names = (items: { name: string }[]) => items.map(({ name }) => name);
    const rows = host.plugins().map((
      { name, version, description, folder, problem, commands, hooks, toolFolders, ...brings },
    ) => ({
      ...{ name, version, description, folder, loaded: problem === undefined, commands, hooks },
      tools: tools.filter(({ file }) => toolFolders.includes(dirname(file))).map(({ manifest }) => manifest.name),
      ...{ skills: names(brings.skills), agents: names(brings.agents), servers: names(brings.servers) },
      problems: problem ? [problem] : [
        ...commands.filter((command) => builtIn.includes(command))
          .map((command) => `The command "${command}" never runs, since toolcrib has one of that name. Rename it.`),
        ...problems.filter(({ file }) => toolFolders.includes(dirname(file)))
          .map(({ file, message }) => `${file}: ${message}`),
      ],
    }));
    if (options.json) return print(renderJson(rows));
    if (rows.length === 0) return remark("There are no plugins.");
    for (const { name, version, description, folder, loaded, ...lists } of rows) {
      const details = Object.entries(lists).filter(([, items]) => items.length > 0).map(([kind, items]) =>
        `${kind}: ${items.join(", ")}`
      );
      const lines = [description, folder, ...details].filter(Boolean).map((line) => `  ${line}`);
      print([`${name} ${loaded ? version : "(not loaded)"}`, ...lines].map(printableLine).join("\n"));
    }
  },
});

/** What a name that is none of toolcrib's commands runs: a plugin's command, or else the refusal. */
export function commandFromPlugin(name: string, unknown: (offered: string[]) => UsageError): Command {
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
