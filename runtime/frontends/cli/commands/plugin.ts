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
    const rows = host.plugins().map((plugin) => {
      const { name, version, description, folder, problem, commands, hooks } = plugin;
      const isOwn = ({ file }: { file: string }) => plugin.toolFolders.includes(dirname(file));
      const shadowed = commands
        .filter((command) => builtIn.includes(command))
        .map((command) => `The command "${command}" never runs, since toolcrib has one of that name. Rename it.`);
      const brokenTools = problems.filter(isOwn).map(({ file, message }) => `${file}: ${message}`);
      return {
        name,
        version,
        description,
        folder,
        loaded: problem === undefined,
        commands,
        hooks,
        tools: tools.filter(isOwn).map(({ manifest }) => manifest.name),
        skills: names(plugin.skills),
        agents: names(plugin.agents),
        servers: names(plugin.servers),
        problems: problem ? [problem] : [...shadowed, ...brokenTools],
      };
    });
    if (options.json) return print(renderJson(rows));
    if (rows.length === 0) return remark("There are no plugins.");
    for (const { name, version, description, folder, loaded, ...lists } of rows) {
      const details = Object.entries(lists)
        .filter(([, items]) => items.length > 0)
        .map(([kind, items]) => `${kind}: ${items.join(", ")}`);
      const lines = [description, folder, ...details].filter(Boolean).map((line) => `  ${line}`);
      print([`${name} ${loaded ? version : "(not loaded)"}`, ...lines].map(printableLine).join("\n"));
    }
  },
});

/** The command for a name that is not built in. It runs a plugin's command, or throws `unknown` if there is none. */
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

/**
 * Moves everything except the `known` options behind a `--`, so that the plugin gets it as typed. A `--` that the user
 * wrote is dropped.
 */
export function pluginArguments(args: readonly string[], known: Options): string[] {
  const options = Object.fromEntries(
    Object.entries(known).filter(([, { value }]) => value).map(([name]) => [name, { type: "string" as const }]),
  );
  const { tokens } = parseArgs({ args: [...args], options, strict: false, tokens: true });
  const terminator = tokens.find(({ kind }) => kind === "option-terminator")?.index;
  const ours = tokens.flatMap((token) => {
    if (token.kind !== "option" || !Object.hasOwn(options, token.name)) return [];
    return token.inlineValue ? [token.index] : [token.index, token.index + 1];
  });
  return [
    ...args.filter((_, index) => ours.includes(index)),
    "--",
    ...args.filter((_, index) => !ours.includes(index) && index !== terminator),
  ];
}
