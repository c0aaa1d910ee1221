import assert from "node:assert/strict";
import { connectMcp } from "../../../support/mcp_client.ts";
import { scratch } from "../../../support/scratch.ts";

const embedded = (uri, text) => ({ type: "resource", resource: { uri, text } });
const SKILL = {
  instructions: "Follow the guide.",
  arguments: [{ name: "topic" }],
  content: [
    embedded("guide://{{topic}}/rules", "Rules for {{topic}}."),
    embedded("guide://all/rules", "All rules."),
    embedded("{{topic}}", "Anything."),
    embedded("obsidian-vault://workspace/Plan.md", "Not the note."),
  ],
};

Deno.test("skills' resources can be read, and a note's URI is completed", async () => {
  await using s = scratch({
    ".obsidian/app.json": "{}",
    "Plan.md": "The note.",
    "plan.png": "",
    "secret plan.md": "",
    "../policy.yaml": "protect: ['secret*']",
    "../home/plugins/guide/plugin.json": JSON.stringify({ name: "guide", version: "1.0.0" }),
    "../home/plugins/guide/skills/guide.yaml": JSON.stringify(SKILL),
  });
  await using mcp = await connectMcp(s, { args: ["--policy", s.at("../policy.yaml")] });
  const { client } = mcp;
  const read = async (uri) => (await client.readResource({ uri })).contents[0].text;
  assert.ok((await client.listResources()).resources.some(({ uri }) => uri === "guide://all/rules"));
  const templates = (await client.listResourceTemplates()).resourceTemplates.map(({ uriTemplate }) => uriTemplate);
  assert.deepEqual(templates, ["obsidian-vault://{vault}/{+path}", "guide://{topic}/rules"]);
  assert.equal(await read("guide://all/rules"), "All rules.");
  assert.equal(await read("guide://a%20b/rules"), "Rules for a b.");
  assert.equal(await read("obsidian-vault://workspace/Plan.md"), "The note.");
  for (const uri of ["guide:///rules", "guide://a/b/rules", "guide://all/rules/more", "other://a"]) {
    await assert.rejects(read(uri), /not found/i);
  }

  const complete = async (name, value) =>
    (await client.complete({ ref: { type: "ref/resource", uri: templates[0] }, argument: { name, value } }))
      .completion.values;
  assert.deepEqual([await complete("vault", "W"), await complete("path", "pla")], [["workspace"], ["Plan.md"]]);
  s.write("../policy.yaml", "tools: { find_files: ASK_USER, list_vaults: DENY }");
  await mcp.tools((tools) => !tools.list_vaults);
  assert.deepEqual([await complete("vault", ""), await complete("path", "")], [[], []]);
});
