import assert from "node:assert/strict";
import { toolSource } from "../../../support/runtime.ts";
import { scratch } from "../../../support/scratch.ts";

async function repl(...lines) {
  await using s = scratch({ "a.md": "TODO: water the plants\n" });
  const inputSchema = { type: "object", properties: { list: { type: "array" } } };
  s.tool("echo", toolSource({ inputSchema }, "(args) => args"));
  return await s.cli(["repl"], { stdin: lines.join("\n") });
}

Deno.test("an unquoted $ is the previous result, with its type, and a quoted one is text", async () => {
  const { stdout, stderr } = await repl(
    'echo {"rows": [{"id": "5"}, {"id": 6}]}',
    `echo a=$.rows[0].id b=$.rows[-1] c="$.rows" d='$' e=$5 list=$.rows[1].id`,
    "echo --dry-run x=1",
    "echo $",
    "$",
  );
  const shown = JSON.parse(stdout.slice(stdout.lastIndexOf("\n{")));
  assert.deepEqual(shown, { a: "5", b: { id: 6 }, c: "$.rows", d: "$", e: "$5", list: [6] }, stderr);
});

Deno.test("a reference that leads nowhere calls nothing, and keeps the previous result", async () => {
  const { code, stdout, stderr } = await repl(
    "$",
    "echo name=kept",
    "echo a=$.nme",
    "echo a=$[0]",
    "echo a=$.",
    "$.name",
  );
  for (const said of [/no call has succeeded/, /has no "nme"/, /is not a list/, /not of the form/]) {
    assert.match(stderr, said);
  }
  assert.match(stdout, /"kept"\n$/);
  assert.equal(code, 2);
});

Deno.test("the manual's lines read the file that a search found", async () => {
  const { code, stdout, stderr } = await repl("search_files query=TODO", "read_file path=$.matches[0].path");
  assert.equal(code, 0, stdout + stderr);
});
