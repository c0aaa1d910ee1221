import { declarationsOf } from "../../scaffold/declarations.ts";
import { print } from "../../terminal/output.ts";
import { userPath } from "../../terminal/user_path.ts";
import { defineCommand } from "../command.ts";

export default defineCommand({
  summary: "Write TypeScript declarations of the tools, for scripts.",
  details: `Example:
  toolcrib types --output tools.d.ts

A script then starts with: /// <reference path="./tools.d.ts" />`,
  options: { output: { value: "FILE", short: "o", help: "Write to this file, not to stdout" } },

  async run({ options, openHost }) {
    await using host = await openHost();
    await host.settled();
    const text = declarationsOf(host.list());
    if (options.output === undefined) print(text);
    else Deno.writeTextFileSync(userPath(options.output), `${text}\n`);
  },
});
