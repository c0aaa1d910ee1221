import assert from "node:assert/strict";
import { Remembered } from "../../../runtime/approvals/remembered.ts";
import { verdictOn } from "../../../runtime/calls/verdict.ts";
import { resolveCall } from "../../../runtime/gate/resolve_call.ts";
import { openHost } from "../../../runtime/host/host.ts";
import { offered, once, parkedIn, storeIn } from "../../support/approvals.ts";
import { mockServer, runtimeIn, toolSource } from "../../support/runtime.ts";
import { scratch } from "../../support/scratch.ts";

const inputSchema = { type: "object", properties: { path: { type: "string", format: "path" } } };
/** A WRITE tool with no preview, which stages `path` and `also`. */
const STAGER = toolSource(
  { classification: "WRITE", inputSchema },
  `async ({ path, also }, ctx) => { for (const one of [path, also ?? path]) await ctx.files.write(one, "new\\n"); }`,
);

Deno.test("an approval for a folder does not cover what a tool without a preview stages elsewhere", async () => {
  await using s = scratch({ "drafts/a.md": "" });
  s.tool("stage", STAGER);
  await using crib = await runtimeIn(s, { answer: once("folder", "no", "yes") });
  for (const path of ["drafts/a.md", "drafts/b.md"]) await crib.ok("stage", { path });
  assert.equal(crib.asked.length, 1);

  const args = { path: "drafts/c.md", also: "top.md" };
  await crib.fails("DECLINED", "stage", args);
  assert.deepEqual([s.exists("drafts/c.md"), s.exists("top.md")], [false, false]);
  assert.match(crib.asked[1].text, /outside drafts\/[^]*\+\+\+ b\/top\.md\n.*\n {2}\+new/);
  await crib.ok("stage", args);
  assert.equal(s.read("top.md"), "new\n");
});

Deno.test("a folder is neither offered to nor honoured for a tool that calls others", async () => {
  await using s = scratch({ "drafts/a.md": "" });
  const fields = { classification: "WRITE", inputSchema, permissions: { call: ["write_file"] } };
  s.tool("outer", toolSource(fields, `({ to }, ctx) => ctx.call("write_file", { path: to, content: "x" })`));
  const policy = { preset: "yolo", rules: [{ tool: "outer", permission: "ASK_USER" }] };
  await using crib = await runtimeIn(s, { policy, answer: once("always") });
  await crib.ok("outer", { path: "drafts/a.md", to: "drafts/b.md" });
  assert.deepEqual(offered(crib.asked[0]), ["yes", "no", "session", "always"]);

  const remembered = new Remembered(storeIn(s));
  const [{ id, ...approval }] = await remembered.list();
  await remembered.revoke(id);
  await remembered.add({ ...approval, scope: { kind: "folder", value: "drafts" } });
  await crib.fails("DECLINED", "outer", { path: "drafts/a.md", to: "top.md" });
  assert.deepEqual([s.exists("drafts/b.md"), s.exists("top.md")], [true, false]);
});

Deno.test("under an approval for a host, a tool reaches no other", async () => {
  await using s = scratch();
  await using approved = mockServer();
  await using other = mockServer();
  const policy = { network: { allowPrivate: [approved.host, other.host] } };
  for (const [name, fetcher] of [["raw", "fetch"], ["judged", "ctx.fetch"]]) {
    const permissions = { net: [approved.host, other.host], host: ["fetch"] };
    const execute = `async ({ url, port }, ctx) =>
      (await ${fetcher}(port ? "http://127.0.0.1:" + port : url)).text()`;
    s.tool(name, toolSource({ classification: "EXTERNAL", permissions }, execute));
    await using crib = await runtimeIn(s, { policy, answer: once("host", "yes") });
    for (const _ of [1, 2]) assert.equal(await crib.ok(name, { url: approved.url }), "pong");
    const error = await crib.fails("NOT_PERMITTED", name, { url: approved.url, port: other.port });
    assert.match(error, /approval for 127\.0\.0\.1:\d+ alone.*approvals revoke \w+/);
    assert.deepEqual([other.requests, crib.asked.length], [[], 1]);
    assert.equal(await crib.ok(name, { url: other.url }), "pong");
    other.requests.length = 0;
  }
});

Deno.test("a yes about one file does not cover another that the same rule matches", async () => {
  await using s = scratch();
  s.tool("stage", STAGER);
  const policy = { preset: "yolo", rules: [{ changes: "plans/**", permission: "ASK_USER" }] };
  await using crib = await runtimeIn(s, { policy, answer: once("yes", "yes", "no") });
  await crib.ok("stage", { path: "plans/a.md", also: "top.md" });
  assert.equal(crib.asked.length, 1);
  await crib.fails("DECLINED", "stage", { path: "plans/a.md", also: "plans/b.md" });
  assert.match(crib.asked[2].diff, /create plans\/b\.md/);
  assert.equal(s.exists("plans/b.md"), false);
});

Deno.test("a yes after the run does not carry over to a tool or a policy that changed meanwhile", async () => {
  await using s = scratch();
  const rules = "preset: yolo\nrules: [{ changes: top.md, permission: ASK_USER }]\n";
  const policy = s.write("../policy.yaml", rules);
  s.tool("stage", STAGER);
  const edits = [
    () => s.tool("stage", `${STAGER}// edited`),
    () => s.write(policy, `${rules}protect: [x]`),
    () => true,
  ];
  await using crib = await runtimeIn(s, { policy, answer: () => Boolean(edits.shift()()) });
  const args = { path: "a.md", also: "top.md" };
  assert.match(await crib.fails("CONFLICT", "stage", args), /^The tool changed/);
  assert.match(await crib.fails("CONFLICT", "stage", args), /^The policy changed/);
  assert.equal(s.exists("top.md"), false);
  await crib.ok("stage", args);
  assert.equal(s.exists("top.md"), true);
});

Deno.test("a call that is parked before and after its run passes with one yes for each", async () => {
  await using s = scratch();
  s.tool("stage", STAGER);
  await using crib = await runtimeIn(s, { policy: { rules: [{ changes: "top.md", permission: "ASK_USER" }] } });
  const parked = parkedIn(s);
  const args = { path: "a.md", also: "top.md" };
  for (const _ of ["before", "after"]) {
    await crib.fails("APPROVAL_REQUIRED", "stage", args);
    await parked.answer((await parked.list())[0], "yes");
  }
  await crib.ok("stage", args);
  await crib.fails("APPROVAL_REQUIRED", "stage", args);
});

Deno.test("a built-in rule offers only yes and no, and no remembered approval lifts it", async () => {
  await using s = scratch();
  await using host = await openHost({ workspace: s.workspace, home: s.home });
  const asked = [];
  const answer = once("always", "always", "yes");
  const confirm = (request) => asked.push(request) && answer();
  const caller = { frontend: "library", session: "s", confirm };
  const args = { path: "drafts/a", content: "" };
  const call = await resolveCall(host.components.tools, { name: "write_file", args, caller, through: [] });
  const { approvals } = host.components;
  const obtain = (rule) => approvals.obtain({ call, verdict: { ...verdictOn(call), asking: [rule] } });
  for (const _ of [1, 2]) await obtain("ordinary");
  const [{ id: _id, ...approval }] = await approvals.remembered.list();
  await approvals.remembered.add({ ...approval, rules: ["builtin:example"] });

  await assert.rejects(obtain("builtin:example"), { code: "DECLINED" });
  assert.equal((await obtain("builtin:example")).by, "user (yes)");
  assert.deepEqual(asked.slice(1).map(offered), [["yes", "no"], ["yes", "no"]]);
});

Deno.test("a startup file that a tool without a preview stages is shown as a diff, though its path had a yes", async () => {
  await using s = scratch();
  s.tool("stage", STAGER);
  const answer = ({ diff }) => diff === undefined || verdicts.shift();
  const verdicts = [false, true];
  await using crib = await runtimeIn(s, { policy: "edit_mode", answer });
  await crib.fails("DECLINED", "stage", { path: ".mcp.json" });
  assert.equal(s.exists(".mcp.json"), false);
  assert.match(crib.asked.at(-1).text, /b\/\.mcp\.json\n.*\n {2}\+new/);
  assert.deepEqual(offered(crib.asked.at(-1)), ["yes", "no"]);
  await crib.ok("stage", { path: ".mcp.json" });
  assert.equal(s.read(".mcp.json"), "new\n");
});
