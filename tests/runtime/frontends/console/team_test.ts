import assert from "node:assert/strict";
import { Parked } from "../../../../runtime/approvals/parked.ts";
import { auditRecords } from "../../../../runtime/host/admin/audit.ts";
import { openStore } from "../../../../runtime/host/open_store.ts";
import { homeFolders } from "../../../../runtime/state/home.ts";
import { consoleIn, send } from "../../../support/console_api.ts";
import { accept, codeOf, connectMcp, GENERATIONS, httpMcp } from "../../../support/mcp_client.ts";
import { browse } from "../../../support/oauth.ts";
import { eventually } from "../../../support/runtime.ts";
import { scratch } from "../../../support/scratch.ts";
import { CONSOLE_CLIENT, consoleToken, signInConsole, teamProvider } from "../../../support/sign_in.ts";
import { initialize, send as sendMcp } from "../mcp/raw_http.ts";

const STATIC = "s".repeat(32);
const SECRET = "with: a colon, +and% more";
const LEADS = { claim: "groups", value: "leads" };
const POLICY = {
  features: {
    edit: { preset: "cautious", overrides: { run_shell: "APPROVE", shell_job: "APPROVE" } },
    research: { preset: "read_only" },
  },
  rules: [{ tool: ["read_file"], when: { path: ["private/**"] }, permission: "DENY" }],
  tokens: { ci: { env: "STATIC", feature: "edit" } },
};

Deno.test("a team's console", async (t) => {
  await using s = scratch({ "private/pay.txt": "a salary\n" });
  await using provider = await teamProvider({ subjectTypes: ["public", "pairwise"] });
  const console = { clientSecret: "${CONSOLE_SECRET}" };
  const writePolicy = (url, more) =>
    s.write("../policy.json", JSON.stringify({ ...POLICY, auth: provider.auth(url, { console, ...more }) }));
  const args = ["--policy", writePolicy("https://tools.example/mcp")];
  const env = { STATIC, CONSOLE_SECRET: SECRET, TOOLCRIB_WAIT_SECONDS: "600" };
  await using server = await httpMcp(s, { args, env });
  const { url } = server;
  const [base, { workspace }] = [url.replace("mcp", "console"), s];
  writePolicy(url);
  provider.addConsole(url, { secret: SECRET });

  let forms = 0;
  const clientOf = async (account, options) =>
    await connectMcp(s, { url, token: await provider.token(account, url), ...options });
  const eager = { onForm: () => ++forms && accept({ decision: "always" }) };
  const write = (client, path, content = "new\n") => client.call("write_file", { path, content }, { timeout: 600_000 });
  const lastRecord = () => auditRecords({ home: s.home, tool: "write_file" }).at(-1);
  const rowOf = (tab, path) => tab.waiting(({ summary }) => summary.includes(path));
  await using ann = await signInConsole(url, "ann");
  await using bob = await signInConsole(url, "bob");

  await t.step("without approvers, a person answers their own calls there, and nobody else's", async () => {
    await using client = await clientOf("ann");
    const writing = write(client, "own.md");
    const row = await rowOf(ann, "own.md");
    assert.equal((await bob.answer(row, "yes")).code, "GONE");
    assert.deepEqual(await ann.answer(row, "always"), { resumed: true });
    assert.equal(codeOf(await writing), undefined);
    assert.equal(codeOf(await write(client, "remembered.md")), undefined);
  });

  writePolicy(url, { approvers: LEADS });
  await ann.closed;
  for (const generation of GENERATIONS) {
    await t.step(`with approvers, neither a ${generation} form nor a remembered yes approves`, async () => {
      await using client = await clientOf("ann", { ...eager, generation });
      const result = await write(client, "a.md");
      assert.equal(codeOf(result), "APPROVAL_REQUIRED");
      assert.match(result.content[0].text, /an approver other than the caller.*\/console\/#\/waiting\/\w+ within/);
      assert.deepEqual([forms, s.exists("a.md")], [0, false]);
    });
  }
  const parked = async (tab, path) =>
    (await tab.ok("GET /api/waiting")).calls.find(({ summary }) => summary.includes(path));

  await t.step("nor can the caller's console, a colleague's, or the one at the server", async () => {
    const row = await parked(ann, "a.md");
    assert.deepEqual((await ann.ok("GET /api/waiting/call", row)).choices.map(({ answer }) => answer), ["no"]);
    assert.equal((await ann.answer(row, "yes")).code, "FORBIDDEN");
    // The diff is what the tool has worked out, and the caller gets that only after a yes.
    const { patch, note } = await ann.ok("GET /api/waiting/patch", { ...row, index: 0 });
    assert.deepEqual([patch, /Nobody has approved/.test(note)], ["", true]);
    assert.equal(await parked(bob, "a.md"), undefined);
    for (const route of ["GET /api/waiting/call", "GET /api/waiting/patch"]) {
      assert.equal((await bob.request(route, { ...row, index: 0 })).code, "GONE");
    }
    assert.equal((await bob.answer(row, "no")).code, "GONE");
    await using local = await consoleIn(s);
    assert.equal((await local.answer(row, "yes")).code, "FORBIDDEN");
    // This is what `toolcrib approve` does with a yes.
    await using store = await openStore({ home: s.home, workspace });
    const calls = new Parked(store, homeFolders(s.home));
    assert.equal(await calls.answer(await calls.get(row.id), "yes"), "refused");
  });

  await using lea = await signInConsole(url, "lea");
  await using annClient = await clientOf("ann", eager);
  await t.step("an approver's yes covers one call, and the log names them", async () => {
    const row = await rowOf(lea, "a.md");
    assert.equal(row.person, "ann@example.com");
    assert.match((await lea.ok("GET /api/waiting/patch", { ...row, index: 0 })).patch, /\+new/);
    assert.equal((await lea.answer(row, "always")).code, "BAD_REQUEST");
    assert.deepEqual(await lea.answer(row, "yes"), { resumed: false });
    assert.equal(codeOf(await write(annClient, "a.md")), undefined);
    const { person, approvedBy, approver } = lastRecord();
    assert.deepEqual([person, approvedBy], ["ann@example.com", "lea@example.com (console)"]);
    assert.match(approver, /^user:\w+:lea$/);

    Deno.removeSync(s.at("a.md"));
    const again = write(annClient, "a.md");
    await lea.answer(await lea.waiting(({ waitsUntil }) => waitsUntil), "no", "Once is enough.");
    assert.match((await again).content[0].text, /The approver lea@example.com declined.*Once is enough/);
    assert.equal(s.exists("a.md"), false);
  });
  await t.step("an approver cannot approve their own call, even under another subject", async () => {
    const tokens = [provider.token("lea", url), provider.token("lea", url, { sub: "pairwise" })];
    for (const [n, token] of (await Promise.all(tokens)).entries()) {
      await using client = await connectMcp(s, { url, token, ...eager });
      await using max = await signInConsole(url, "max");
      const writing = write(client, `lea${n}.md`);
      const row = await rowOf(lea, `lea${n}.md`);
      assert.equal((await lea.answer(row, "yes")).code, "FORBIDDEN");
      assert.deepEqual(await max.answer(row, "yes"), { resumed: true });
      assert.equal(codeOf(await writing), undefined);
    }
  });
  await t.step("nor with a token that has a subject of its own, and no other claim that names them", async () => {
    const token = await provider.token("lea", url, { sub: "nameless", email: undefined });
    await using client = await connectMcp(s, { url, token });
    const writing = write(client, "nameless.md");
    const row = await rowOf(lea, "nameless.md");
    const { code, error } = await lea.answer(row, "yes");
    assert.deepEqual([code, /nothing shows that you are not its caller/.test(error)], ["FORBIDDEN", true]);
    await lea.answer(row, "no");
    assert.notEqual(codeOf(await writing), undefined);
    assert.equal(s.exists("nameless.md"), false);
  });
  await t.step("a static token's call goes to the approvers too", async () => {
    await using ci = await connectMcp(s, { url, token: STATIC, ...eager });
    const writing = write(ci, "ci.md");
    await lea.answer(await rowOf(lea, "ci.md"), "yes");
    assert.deepEqual([codeOf(await writing), forms], [undefined, 0]);
  });
  await t.step("the console takes no token but its own, and /mcp does not take that", async () => {
    const others = [provider.token("lea", url), provider.token("lea", CONSOLE_CLIENT), STATIC, undefined];
    for (const token of await Promise.all(others)) {
      assert.equal((await send(base, "GET /api/waiting", {}, { token })).code, "UNAUTHORIZED");
      const socket = new WebSocket(`${base.replace("http", "ws")}/api/events`, ["toolcrib", token ?? "none"]);
      assert.equal(
        await new Promise((resolve) => socket.onopen = socket.onerror = ({ type }) => resolve(type)),
        "error",
      );
    }
    assert.equal((await initialize(url, { token: lea.token })).status, 401);
    const headers = { authorization: `Bearer ${lea.token}`, origin: "https://other.example" };
    const foreign = await fetch(`${base}/api/waiting`, { headers });
    assert.deepEqual([foreign.status, (await foreign.json()).code], [403, "FORBIDDEN"]);
  });
  await t.step("a code needs its verifier and works once, and a stranger gets no sign-in", async () => {
    const [first, second] = [await send(base, "POST /api/session/start"), await send(base, "POST /api/session/start")];
    const codeFor = async ({ url }) => (await browse(url, "ann")).searchParams.get("code");
    const finish = (code, { verifier }) => send(base, "POST /api/session", { code, verifier });
    assert.equal((await finish(await codeFor(first), second)).code, "UNAUTHORIZED");
    const code = await codeFor(second);
    const { token } = await finish(code, second);
    assert.equal((await finish(code, second)).code, "UNAUTHORIZED");
    assert.equal((await send(base, "GET /api/session", {}, { token })).member.name, "ann@example.com");
    await send(base, "POST /api/session/end", {}, { token });
    assert.equal((await send(base, "GET /api/session", {}, { token })).code, "UNAUTHORIZED");
    assert.match((await consoleToken(url, "out")).error, /out@example.com has no access/);
  });
  await t.step("others see only their own records and changes, and nobody those of the machine", async () => {
    await s.cli(["call", "write_file", "path=local.md", "content=x", "--policy", "yolo"]);
    assert.ok(s.exists("local.md"));
    const activity = async (tab) => await tab.ok("GET /api/activity");
    const changes = async (tab) => (await tab.ok("GET /api/changes", { workspace })).changes;
    assert.deepEqual((await activity(ann)).facets.principal, ["ann@example.com"]);
    assert.deepEqual([(await activity(bob)).total, (await activity(bob)).facets.tool, await changes(bob)], [0, [], []]);
    assert.deepEqual((await bob.ok("GET /api/activity/counts")).totals, {});
    const callers = ["ann@example.com", "ci", "lea@example.com", "nameless"];
    assert.deepEqual((await activity(lea)).facets.principal.toSorted(), callers);
    assert.deepEqual((await activity(lea)).facets.frontend, ["mcp-http"]);
    assert.deepEqual([(await changes(ann)).length, (await changes(lea)).length], [3, 6]);
    const [[{ key }], [{ id }]] = [(await activity(ann)).records, await changes(ann)];
    const reads = [["activity/record", { key }], ["changes/files", { id }], ["changes/patch", { id, index: 0 }]];
    for (const [path, input] of reads) {
      await ann.ok(`GET /api/${path}`, { workspace, ...input });
      assert.equal((await bob.request(`GET /api/${path}`, { workspace, ...input })).code, "NOT_FOUND");
    }
    assert.equal((await bob.request("GET /api/activity/verify")).code, "FORBIDDEN");
    assert.deepEqual((await lea.ok("GET /api/activity/verify")).faults, []);
  });
  await t.step("no diff shows a file that the viewer's feature cannot read", async () => {
    const writing = write(annClient, "private/pay.txt");
    const row = await rowOf(lea, "pay.txt");
    const replies = [await ann.ok("GET /api/waiting/call", row)];
    for (const tab of [ann, lea]) replies.push(await tab.ok("GET /api/waiting/patch", { ...row, index: 0 }));
    await lea.answer(row, "yes");
    const id = (await writing).structuredContent.changeId ?? lastRecord().changeId;
    replies.push(await ann.ok("GET /api/changes/patch", { workspace, id, index: 0 }));
    replies.push(await ann.ok("POST /api/changes/undo", { workspace, id, dryRun: true }));
    assert.ok(replies.at(-1).result.success);
    assert.doesNotMatch(JSON.stringify(replies), /salary/);
    const dryRun = { workspace, name: "write_file", args: { path: "private/pay.txt", content: "" }, dryRun: true };
    assert.equal((await ann.request("POST /api/tools/call", dryRun)).code, "FORBIDDEN");
  });
  await t.step("an undo is a call of one's own, which needs an approver too", async () => {
    const { id } = (await ann.ok("GET /api/changes", { workspace })).changes[0];
    assert.equal((await bob.request("POST /api/changes/undo", { workspace, id })).code, "NOT_FOUND");
    assert.equal((await lea.request("POST /api/changes/undo", { workspace, id })).code, "FORBIDDEN");
    const undoing = ann.ok("POST /api/changes/undo", { workspace, id });
    await lea.answer(await lea.waiting(({ tool }) => tool === "undo_change"), "yes");
    assert.ok((await undoing).result.success);
    assert.equal(s.read("private/pay.txt"), "a salary\n");
  });
  await t.step("tools are listed and tried under one's own feature, in the server's workspace alone", async () => {
    await using max = await signInConsole(url, "max");
    const names = (await max.ok("GET /api/tools", { workspace })).tools.map(({ name }) => name);
    assert.deepEqual(["read_file", "write_file"].map((name) => names.includes(name)), [true, false]);
    assert.equal((await max.request("GET /api/tools/tool", { workspace, name: "write_file" })).code, "NOT_FOUND");
    assert.equal((await max.ok("GET /api/tools/tool", { workspace, name: "read_file" })).source, undefined);
    const call = (name, args, workspace = s.workspace) =>
      max.request("POST /api/tools/call", { workspace, name, args });
    assert.ok((await call("read_file", { path: "ci.md" })).result.success);
    assert.equal((await call("write_file", { path: "max.md", content: "" })).result.code, "DENIED");
    assert.deepEqual([lastRecord().person, lastRecord().feature], ["max@example.com", "research"]);
    assert.equal((await call("read_file", { path: "policy.json" }, s.root)).code, "NOT_FOUND");
  });
  await t.step("people revoke and stop only what is theirs", async () => {
    await s.cli(["trust"]);
    assert.equal(codeOf(await annClient.call("run_shell", { command: "sleep 600", background: true })), undefined);
    const own = async (tab) => await tab.ok("GET /api/permissions");
    const { approvals: [approval], jobs: [job], trusted } = await own(ann);
    assert.deepEqual(trusted, []);
    for (const tab of [bob, lea]) {
      assert.deepEqual([(await own(tab)).approvals, (await own(tab)).jobs], [[], []]);
      assert.equal((await tab.request("POST /api/permissions/revoke", approval)).code, "GONE");
      assert.equal((await tab.request("POST /api/jobs/stop", job)).code, "GONE");
      assert.equal((await tab.request("POST /api/permissions/distrust", { folder: workspace })).code, "FORBIDDEN");
    }
    await ann.ok("POST /api/permissions/revoke", approval);
    await ann.ok("POST /api/jobs/stop", job);
    await eventually(async () => (await own(ann)).jobs.length === 0);
  });
  await t.step("a request to /mcp that offers another protocol is served as it is", async () => {
    const headers = { connection: "Upgrade", upgrade: "h2c" };
    assert.equal((await sendMcp(url, { method: "ping" }, { headers })).status, 401);
  });
  await t.step("an edit of the policy takes an approver's rights at once", async () => {
    writePolicy(url, { approvers: { claim: "groups", value: "others" } });
    assert.equal((await lea.ok("GET /api/session")).member.isApprover, false);
    await lea.closed;
  });
  await t.step("a missing client secret stops the start", async () => {
    const { code, stderr } = await s.cli(["mcp", "--http", "0", ...args], { env: { STATIC } });
    assert.deepEqual([code, /CONSOLE_SECRET, which is not set/.test(stderr)], [2, true]);
  });
});
