import { own } from "../../../core/json.ts";
import { FORMATS } from "../../formats/definitions.ts";
import { print, remark } from "../../terminal/output.ts";
import { renderJson } from "../../terminal/render.ts";
import { showTool, showToolList } from "../../terminal/show_tools.ts";
import { type Command, defineCommand, UsageError } from "../command.ts";

const NAMES = Object.keys(FORMATS);

export const listCommand = defineCommand({
  summary: "List the tools that the policy does not deny.",
  options: {
    json: { help: "Print a JSON array, with each tool's schemas" },
    format: { value: "API", choices: NAMES, help: `Print an API's tool definitions: ${NAMES.join(", ")}` },
  },
  async run({ options, openHost }) {
    const definitionsOf = options.format === undefined ? undefined : formatNamed(options.format);
    await using host = await openHost();
    await host.settled();
    if (definitionsOf) print(renderJson(definitionsOf(host.list())));
    else showToolList(host, options);
  },
});

function formatNamed(name: string): typeof FORMATS[keyof typeof FORMATS] {
  const format = own(FORMATS, name);
  if (!format) throw new UsageError(`There is no format "${name}". The formats are: ${NAMES.join(", ")}.`);
  return format;
}

export const describeCommand = defineCommand({
  summary: "Show a tool's arguments, its permission and why, and its exact sandbox flags.",
  usage: "TOOL",
  operands: { least: 1, most: 1 },
  completes: (given) => given.length === 0 ? "tools" : [],
  options: { json: { help: "Print a JSON object, with the full schemas" } },
  async run({ operands: [tool], options, openHost }) {
    await using host = await openHost();
    await showTool(host, tool, options);
  },
});

const SUMMARIES = {
  enable: "List a disabled tool again.",
  disable: "Unlist a tool, and refuse its calls.",
};

export const removeCommand = defineCommand({
  summary: "Delete one of your own tool files, keeping a copy, or take an added tool out of toolcrib.lock.",
  usage: "TOOL",
  operands: { least: 1, most: 1 },
  completes: (given) => given.length === 0 ? "tools" : [],
  options: { source: { help: "The name is that of a source: remove all its tools" } },
  async run({ operands: [name], options, openHost }) {
    await using host = await openHost();
    remark(await (options.source ? host.removeSource(name) : host.manage("remove", name)));
  },
});

export function manageCommand(verb: keyof typeof SUMMARIES): Command {
  return defineCommand({
    summary: SUMMARIES[verb],
    usage: "TOOL",
    operands: { least: 1, most: 1 },
    options: {},
    async run({ operands: [name], openHost }) {
      await using host = await openHost();
      remark(await host.manage(verb, name));
    },
  });
}
