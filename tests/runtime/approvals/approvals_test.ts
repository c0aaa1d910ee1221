import assert from "node:assert/strict";
import { LIMITS } from "../../../runtime/core/limits.ts";
import { once, parkedIn } from "../../support/approvals.ts";
import { eventually, processesWith, runtimeIn, toolSource } from "../../support/runtime.ts";
import { scratch } from "../../support/scratch.ts";

const write = (path, content = "") => ({ path, content });

Deno.test("a session's approval ends with it; an always outlasts it, until it is revoked", async () => {
  await using s = scratch();
  for (const answer of ["session", "always"]) {
    await using crib = await runtimeIn(s, { answer });
    await crib.ok("write_file", write("a"));
    await crib.ok("write_file", write("b"));
    assert.equal(crib.asked.length, 1);
    const listed = JSON.parse((await s.cli(["approvals", "--json"])).stdout);
    assert.deepEqual(listed.map(({ tool, lasts }) => [tool, lasts]), [["write_file", answer]]);
    assert.equal((await s.call("write_file", write("c"))).success, answer === "always");
  }
  Deno.mkdirSync(s.at("../other"));
  assert.equal((await s.call("write_file", write("d"), ["--workspace", s.at("../other")])).code, "DECLINED");
  assert.equal((await s.cli(["approvals", "revoke", "write_file"])).code, 0);
  assert.equal((await s.call("write_file", write("d"))).code, "DECLINED");
});

Deno.test("revoking an approval ends the process that was kept under it", async () => {
  await using s = scratch();
  const file = s.tool("raw", toolSource({ classification: "WRITE" }));
  await using crib = await runtimeIn(s, { answer: once("session") });
  await crib.ok("raw");
  assert.ok(processesWith(file).length > 0);
  await s.cli(["approvals", "revoke", "all"]);
  await eventually(() => processesWith(file).length === 0);
  await crib.fails("DECLINED", "raw");
});

Deno.test("an approval for a folder, a host or a command covers that and no more", async () => {
  await using s = scratch({ "drafts/a": "", "elsewhere/a": "" });
  Deno.symlinkSync("../elsewhere", s.at("drafts/link"));
  s.tool("get", toolSource({ classification: "EXTERNAL", permissions: { net: ["*"] } }));
  s.tool("exec", toolSource({ classification: "DESTRUCTIVE", permissions: { run: ["true"] } }));
  const url = (url, more) => ({ url, ...more });
  const cases = [
    [
      "folder",
      "write_file",
      ["drafts/a", "drafts/b/c"].map((p) => write(p)),
      ["drafts/../x", "drafts2/a", "drafts/link/a"].map((p) => write(p)),
    ],
    ["host", "get", [url("https://a.example/1"), url("https://A.example:443/2")], [
      url("https://a.example@b.example/"),
      url("b.example", { body: "https://a.example/" }),
    ]],
    ["command", "exec", [{ command: "make" }, { command: "make" }], [{ command: "make; rm x" }, {
      command: "make",
      cwd: "/",
    }]],
  ];
  for (const [answer, tool, covered, others] of cases) {
    await using crib = await runtimeIn(s, { answer: once(answer) });
    for (const args of covered) await crib.ok(tool, args);
    for (const args of others) await crib.fails("DECLINED", tool, args);
  }
});

Deno.test("an approval is bound to the tool's code and grants, and the next prompt says which changed", async () => {
  await using s = scratch();
  const fields = { classification: "EXTERNAL", permissions: { net: ["a.example"], env: ["SOME_KEY"] } };
  s.tool("_part", "");
  s.tool("send", toolSource(fields, undefined, "import './_part.ts';"));
  const policy = s.write("../policy.yaml", "version: 1");
  await using crib = await runtimeIn(s, { policy, answer: "always" });
  await crib.ok("send");
  s.tool("_part", "// edited");
  await crib.ok("send");
  s.write(policy, "secrets: { send: [SOME_KEY] }");
  await crib.ok("send");
  await crib.ok("send");
  assert.equal(crib.asked.length, 3);
  assert.match(crib.asked[1].text, /since then its code or its description has changed\.$/);
  assert.match(crib.asked[2].text, /since then it can now read the variables SOME_KEY/);
});

Deno.test("a remembered approval lifts neither a DENY rule nor an ASK_USER rule that the user did not answer", async () => {
  await using s = scratch();
  const rules = [{ changes: "journal/**", permission: "DENY" }, { changes: "plans/**", permission: "ASK_USER" }];
  await using crib = await runtimeIn(s, { policy: { rules }, answer: once("always", "no", "session") });
  await crib.ok("write_file", write("a"));
  await crib.fails("DENIED", "write_file", write("journal/a"));
  await crib.fails("DECLINED", "write_file", write("plans/a"));
  for (const path of ["plans/a", "plans/b"]) await crib.ok("write_file", write(path));
  assert.equal(crib.asked.length, 3);
});

Deno.test("one yes for the session closes the other open prompts that it covers", async () => {
  await using s = scratch();
  const answer = () => crib.asked.length === 3 ? "session" : new Promise(() => {});
  await using crib = await runtimeIn(s, { answer });
  await Promise.all(["a", "b", "c"].map((path) => crib.ok("write_file", write(path))));
  assert.deepEqual(crib.asked.map(({ signal }) => signal.aborted), [true, true, false]);
});

Deno.test("a yes does not carry over to a tool or a policy that changed while the prompt was open", async () => {
  await using s = scratch();
  const policy = s.write("../policy.yaml", "version: 1");
  const edits = [
    () => s.tool("raw", toolSource({ classification: "WRITE" }, "() => 'other'")),
    () => s.write(policy, "preset: read_only"),
  ];
  s.tool("raw", toolSource({ classification: "WRITE" }));
  await using crib = await runtimeIn(s, { policy, answer: () => Boolean(edits.shift()()) });
  assert.match(await crib.fails("CONFLICT", "raw"), /^The tool changed/);
  assert.match(await crib.fails("CONFLICT", "raw"), /^The policy changed/);
});

Deno.test("parked calls and their approvals expire, are bounded, and hold no sensitive value", async () => {
  await using s = scratch();
  s.tool("login", toolSource({ classification: "WRITE", sensitive: ["phrase"] }));
  await using crib = await runtimeIn(s);
  await crib.fails("APPROVAL_REQUIRED", "login", { phrase: "open sesame" });
  let now = Date.now();
  const parked = parkedIn(s, () => now);
  const [call] = await parked.list();
  assert.doesNotMatch(JSON.stringify(call), /sesame/);
  await parked.answer(call, "yes");
  for (let n = 0; n < LIMITS.parkedCalls + 5; n++) await parked.park({ ...call, key: String(n) });
  assert.equal((await parked.list()).length, LIMITS.parkedCalls);
  await parked.park({ ...call, key: "theirs", approval: { ...call.approval, principal: "other" } });
  assert.equal((await parked.list()).length, LIMITS.parkedCalls + 1);
  now += LIMITS.parkedMs;
  assert.deepEqual([await parked.take(call.key), await parked.list()], [undefined, []]);
});
