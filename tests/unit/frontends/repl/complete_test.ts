import assert from "node:assert/strict";
import { complete } from "../../../../runtime/frontends/repl/complete.ts";
import { pathArgumentsOf } from "../../../../runtime/frontends/terminal/schema_shape.ts";
import { scratch } from "../../../support/scratch.ts";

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
  ) assert.deepEqual(complete(line, tools, [])[0], words, line);
});

Deno.test("paths complete from the workspace, with a key or as the first value, and quoted as they were begun", async () => {
  await using s = scratch({ "my notes/it's.md": "", "src/a.ts": "", "src/.hidden": "", "src/\x1b[2J": "", "pets": "" });
  Deno.symlinkSync("src", s.at("link"));
  const path = { type: "string", format: "path" };
  const inputSchema = { properties: { path, more: { type: "array", items: path }, text: { type: "string" } } };
  const here = { name: "here", path: s.workspace };
  const completed = (line, workspaces = [here]) =>
    complete(line, [{ name: "t", inputSchema, pathArguments: pathArgumentsOf(inputSchema) }], workspaces)[0];
  for (
    const [line, ...words] of [
      ["t s", "src/"],
      ["t p", "path=", "pets "],
      ["t l", "link/"],
      ["t src/", "src/a.ts "],
      ["t src/.", "src/.hidden "],
      ["t pets ", "more=", "text="],
      ["t pets s"],
      ["t path=m", "path=my\\ notes/"],
      ["t path=my\\ notes/", "path=my\\ notes/it\\'s.md "],
      ['t path="my n', 'path="my notes/'],
      ['t "my notes/i', `"my notes/it's.md" `],
      ["t 'my notes/i", "'my notes/it'\\''s.md' "],
      ["t more=pets more=src/a", "more=src/a.ts "],
      ["t text=s"],
      ["t path=../"],
      ["t path=missing/"],
      [`t @${s.workspace}/pe`, `@${s.workspace}/pets `],
      [`workspace ${s.workspace}/`, ...["link/", "my\\ notes/", "src/"].map((name) => `${s.workspace}/${name}`)],
    ]
  ) assert.deepEqual(completed(line), words, line);
  const both = [here, { name: "inner", path: s.at("src") }];
  assert.deepEqual(completed("t workspace=inner path=", both), ["path=a.ts "]);
});
