import assert from "node:assert/strict";
import { complete } from "../../../../runtime/frontends/repl/complete.ts";

const properties = {
  path: { type: "string" },
  deep: { type: "boolean" },
  sort: { enum: ["by name", "size", "\x1b[2J"] },
};
const tools = [{ name: "list_directory", inputSchema: { properties } }];

Deno.test("commands, tools, arguments and their listed values complete", () => {
  for (
    const [line, ...words] of [
      ["li", "list ", "list_directory "],
      [".li", ".list "],
      ["describe l", "list_directory "],
      ["list_directory ", "deep=", "path=", "sort="],
      [`list_directory path="a b" `, "deep=", "sort="],
      ["list_directory deep=t", "deep=true "],
      ["list_directory sort=", "sort=by\\ name ", "sort=size "],
      ["list_directory --d", "--dry-run"],
      [`list_directory path="a d`],
      ["unknown "],
    ]
  ) assert.deepEqual(complete(line, tools)[0], words, line);
});
