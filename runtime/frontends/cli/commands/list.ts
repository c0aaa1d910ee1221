import { showToolList } from "../../terminal/show_tools.ts";
import { defineCommand } from "../command.ts";

export default defineCommand({
  summary: "List the tools that the policy does not deny.",
  options: { json: { help: "Print a JSON array, with each tool's schemas" } },
  async run({ options, openHost }) {
    await using host = await openHost();
    await host.settled();
    showToolList(host, options);
  },
});
