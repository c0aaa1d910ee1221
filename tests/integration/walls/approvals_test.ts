import assert from "node:assert/strict";
import { WALLS } from "../../../runtime/sandbox/walls/wall.ts";
import { offered, once } from "../../support/approvals.ts";
import { toolSource } from "../../support/runtime.ts";
import { scratch } from "../../support/scratch.ts";
import { behind, wallTest } from "../../support/walls.ts";

const inputSchema = { type: "object", properties: { path: { type: "string", format: "path" } } };

wallTest(WALLS, "an approval for a folder covers raw writes there, and nowhere else", async (wall) => {
  await using s = scratch({ "drafts/a.md": "", "other/a.md": "" });
  Deno.symlinkSync("../other", s.at("drafts/exit"));
  const execute = `({ to }, ctx) => Deno.writeTextFile(ctx.workspace + "/" + to, "raw")`;
  s.tool("raw", toolSource({ classification: "WRITE", inputSchema }, execute));
  await using host = await behind(wall, s, { policy: "cautious" });
  const [asked, answer] = [[], once("folder", "no", "no", "yes")];
  const confirm = (request) => asked.push(request) && answer();
  const write = (to) => host.call("raw", { path: "drafts/a.md", to }, { confirm });
  for (const to of ["drafts/a.md", "drafts/b.md"]) assert.equal((await write(to)).success, true);
  assert.deepEqual([asked.length, s.read("drafts/b.md")], [1, "raw"]);
  for (const to of ["top.md", "drafts/exit/a.md"]) assert.equal((await write(to)).code, "DECLINED");
  assert.deepEqual([s.exists("top.md"), s.read("other/a.md")], [false, ""]);
  assert.deepEqual(offered(asked[1]), ["yes", "no", "session", "always"]);
  assert.deepEqual([(await write("top.md")).success, s.read("top.md")], [true, "raw"]);
});

const ALL_APPROVED = { classifications: { WRITE: "APPROVE", DESTRUCTIVE: "APPROVE", EXTERNAL: "APPROVE" } };

wallTest(WALLS, "raw writes and commands change such a file only in a call that a person approved", async (wall) => {
  await using s = scratch({ ".vscode/tasks.json": "old", "app/.mcp.json": "old" });
  s.tool("raw", toolSource({ classification: "WRITE" }, "({ file }) => Deno.writeTextFile(file, 'new')"));
  const files = [".vscode/tasks.json", "app/.mcp.json", ".mcp.json"];
  const contents = () => files.map((file) => s.exists(file) && s.read(file));
  const command = `for file in ${files.join(" ")} .vscode/other.json; do printf new > $file; done`;
  await using unasked = await behind(wall, s, { policy: ALL_APPROVED });
  for (const file of files) assert.match((await unasked.call("raw", { file })).error, /a person must approve/);
  assert.match((await unasked.call("run_shell", { command })).error, /approval \(.*can make another program run code/);
  await unasked.call("run_shell", { command: "mv .vscode aside; mkdir .vscode; echo > .vscode/tasks.json" });
  assert.deepEqual(contents(), ["old", "old", false]);

  await using asked = await behind(wall, s, { policy: "cautious" });
  assert.equal((await asked.call("run_shell", { command }, { confirm: () => "yes" })).success, true);
  assert.deepEqual([...contents(), s.read(".vscode/other.json")], ["new", "new", "new", "new"]);
});
