// Commands and the console: they wait for its answer, and cannot use it themselves.
import assert from "node:assert/strict";
import { commandTest, envOf, OVERLAY, SETUPS, shellIn } from "../../support/commands.ts";
import { consoleIn } from "../../support/console_api.ts";
import { codeOf, connectMcp } from "../../support/mcp_client.ts";
import { needs } from "../../support/programs.ts";
import { mockServer } from "../../support/runtime.ts";
import { scratch } from "../../support/scratch.ts";

const CURL = needs("curl");

commandTest(OVERLAY, "a command that has run waits with its diff, and a yes commits that", async (setup) => {
  await using s = scratch({ "old.txt": "old\n" });
  Object.assign(s.env, envOf(setup));
  await using ui = await consoleIn(s);
  await using mcp = await connectMcp(s, { args: ["--policy", "coding"] });
  const called = mcp.call("run_shell", { command: "rm old.txt; echo $$-$(date +%N) > new.txt" });
  const { id, revision } = await ui.waiting();
  const { files, ran } = await ui.ok("GET /api/waiting/call", { id });
  assert.deepEqual(files.map(({ action, path }) => `${action} ${path}`).sort(), ["create new.txt", "delete old.txt"]);
  assert.ok(ran && s.exists("old.txt"));
  const { index } = files.find(({ hasPatch }) => hasPatch);
  const { patch } = await ui.ok("GET /api/waiting/patch", { id, revision, index });
  await ui.answer({ id, revision }, "yes");
  assert.equal(codeOf(await called), undefined);
  assert.ok(patch.endsWith(`+${s.read("new.txt").trim()}`) && !s.exists("old.txt"));
});

commandTest(OVERLAY, "a running command's connection waits for the answer", CURL, async (setup) => {
  await using s = scratch();
  Object.assign(s.env, envOf(setup));
  await using mock = mockServer();
  await using ui = await consoleIn(s);
  const policy = { preset: "coding", sandbox: { shell: { network: "ask" } }, network: { allowPrivate: [mock.host] } };
  await using mcp = await connectMcp(s, { args: ["--policy", s.write("p.json", JSON.stringify(policy))] });
  const answered = async (options, answer, message) => {
    const called = mcp.call("run_shell", { command: `curl ${options} ${mock.url}` });
    await ui.answer(await ui.waiting(({ summary }) => summary.includes(options)), answer, message);
    return JSON.stringify(await called);
  };
  assert.match(await answered("-fs", "no", "Work offline."), /declined its connection .*Work offline/);
  assert.deepEqual(mock.requests, []);
  assert.match(await answered("-sf", "yes"), /pong/);
});

commandTest(SETUPS, "no command can use the console, whatever network it has", CURL, async (setup) => {
  await using s = scratch();
  await using mock = mockServer();
  await using ui = await consoleIn(s);
  const statusesUnder = async (network) => {
    const policy = { preset: "yolo", sandbox: { shell: { network } }, network: { allowPrivate: ["127.0.0.1"] } };
    await using crib = await shellIn(s, setup, { policy });
    const get = (url) => `curl -s -o /dev/null -w '%{http_code} ' ${url}`;
    return (await crib.sh(`${get(mock.url)}; ${get(`${ui.url}/api/waiting`)}; true`)).stdout;
  };
  assert.equal(await statusesUnder(true), "200 401 ");
  if (setup.wall !== "bubblewrap") return;
  assert.match(await statusesUnder([mock.host, new URL(ui.url).host]), /^200 (403|000) $/);
});
