import { own } from "../../../core/json.ts";
import { FORMATS } from "../../formats/definitions.ts";
import { print } from "../../terminal/output.ts";
import { renderJson } from "../../terminal/render_data.ts";
import { showToolList } from "../../terminal/show_tools.ts";
import { defineCommand, UsageError } from "../command.ts";

const NAMES = Object.keys(FORMATS);

export default defineCommand({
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
