import { dirname } from "node:path";
import { printableLine } from "../../../core/printable.ts";
import { print, remark } from "../../terminal/output.ts";
import { renderJson } from "../../terminal/render_data.ts";
import { defineCommand, UsageError } from "../command.ts";

export default defineCommand({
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
