import assert from "node:assert/strict";
import { connectMcp, GENERATIONS } from "../../support/mcp_client.ts";
import { eventually, runtimeIn } from "../../support/runtime.ts";
import { scratch } from "../../support/scratch.ts";

Deno.test("the note tools appear once the workspace is a vault", async () => {
  await using s = scratch({ "a.md": "text" });
  await using crib = await runtimeIn(s);
  assert.ok(!crib.names().includes("read_note"));
  assert.match(await crib.fails("UNKNOWN_TOOL", "read_note", { path: "a" }), /--vault/);
  s.write(".obsidian/app.json", "{}");
  await eventually(() => crib.names().includes("read_note"));
  assert.ok(crib.list().length < 40);
});

Deno.test("a vault that is away stops no other, and works once it is back", async () => {
  await using s = scratch({ "../here/a.md": "here" });
  await using crib = await runtimeIn(s, { vault: { away: s.at("../away"), here: s.at("../here") } });
  const schemaOf = (name) => crib.list().find((tool) => tool.name === name).inputSchema;
  assert.deepEqual(schemaOf("read_note").properties.workspace.enum, ["away", "here"]);
  assert.deepEqual(schemaOf("read_file").properties.workspace.enum, ["workspace", "away", "here"]);
  assert.deepEqual((await crib.ok("list_vaults")).vaults.map(({ name, isAccessible }) => [name, isAccessible]), [[
    "away",
    false,
  ], ["here", true]]);
  assert.equal((await crib.ok("read_note", { workspace: "here", path: "a" })).content, "here");
  await crib.fails("INVALID_INPUT", "read_note", { workspace: "workspace", path: "a" });
  assert.match(await crib.fails("NOT_FOUND", "read_note", { workspace: "away", path: "a" }), /not available/);
  s.write("../away/a.md", "back");
  assert.equal((await crib.ok("read_note", { workspace: "away", path: "a" })).content, "back");
  assert.match(crib.notices.join("\n"), /"away" is not available/);
});

for (const generation of GENERATIONS) {
  Deno.test(`a ${generation} client reads vaults and notes as resources, through the gate`, async () => {
    const long = "A line of a long note.\n".repeat(5000);
    const policy = "protect: [secret.md]\nrules: [{ tool: read_note, when: { path: 'diary*' }, permission: DENY }]";
    await using s = scratch({
      "../v/Dir/Été 1.md": long,
      "../v/secret.md": "",
      "../v/diary.md": "",
      "../policy.yaml": policy,
    });
    await using mcp = await connectMcp(s, {
      generation,
      args: ["--vault", `My Notes=${s.at("../v")}`, "--policy", s.at("../policy.yaml")],
    });
    await mcp.tools((tools) => tools.list_vaults && tools.read_note);
    const read = async (rest) => (await mcp.client.readResource({ uri: `obsidian-vault://${rest}` })).contents[0].text;
    const vault = { name: "My Notes", path: s.at("../v"), isAccessible: true };
    assert.deepEqual((await mcp.client.listResources()).resources.map(({ uri }) => uri), [
      "obsidian-vault://",
      "obsidian-vault://My%20Notes",
    ]);
    assert.equal((await mcp.client.listResourceTemplates()).resourceTemplates.length, 1);
    assert.deepEqual(JSON.parse(await read("")), { totalVaults: 1, vaults: [vault] });
    assert.deepEqual(JSON.parse(await read("My%20Notes")), vault);
    assert.equal(await read(`My%20Notes/${encodeURI("Dir/Été 1.md")}`), long);
    const refusals = {
      "secret.md": /NOT_PERMITTED/,
      "diary.md": /DENIED/,
      "..%2Fpolicy.yaml": /NOT_PERMITTED/,
      absent: /absent/,
    };
    for (const [path, message] of Object.entries(refusals)) await assert.rejects(read(`My%20Notes/${path}`), message);
  });
}

Deno.test("the default tool list in a vault stays within a tenth of the first release's 24.9 KB", async () => {
  await using s = scratch({ ".obsidian/app.json": "{}" });
  await using mcp = await connectMcp(s, { generation: "2025" });
  const { tools } = await mcp.client.listTools();
  assert.ok(tools.some(({ name }) => name === "move_note"));
  const bytes = new TextEncoder().encode(JSON.stringify(tools)).length;
  assert.ok(bytes < 24_900 * 1.1, `${bytes} bytes`);
});
