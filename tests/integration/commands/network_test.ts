// The gate's side of the proxy: which hosts a command may reach, who is asked, and what is logged and said.
import assert from "node:assert/strict";
import { offered, once, parkedIn } from "../../support/approvals.ts";
import { commandTest, historyOf, OVERLAY, SETUPS, shellIn } from "../../support/commands.ts";
import { needs } from "../../support/programs.ts";
import { registry } from "../../support/registry.ts";
import { eventually, mockServer } from "../../support/runtime.ts";
import { scratch } from "../../support/scratch.ts";

const PROXIED = SETUPS.filter(({ wall }) => wall === "bubblewrap");
const CURL = needs("curl");

const policyWith = (network, mocks, preset = "coding") => ({
  preset,
  sandbox: { shell: { network } },
  network: { allowPrivate: mocks.map(({ host }) => host) },
});
const get = (...mocks) => mocks.map(({ url }) => `curl -fsS ${url}`).join(" && ");

commandTest(
  PROXIED,
  "a refused host is named, with the policy that would allow it, and logged",
  CURL,
  async (setup) => {
    await using s = scratch();
    await using listed = mockServer();
    await using other = mockServer();
    await using closed = mockServer();
    const policy = policyWith([listed.host, closed.host], [listed, other], "yolo");
    {
      await using crib = await shellIn(s, setup, { policy });
      assert.equal((await crib.sh(get(listed, listed))).stdout, "pongpong");
      const noticeOf = async (mock) => (await crib.call("run_shell", { command: get(mock) })).notice;
      assert.ok((await noticeOf(other)).includes(`needs sandbox: { shell: { network: ["${other.host}"] } }.`));
      assert.ok((await noticeOf(closed)).includes(`needs network: { allowPrivate: ["${closed.host}"] }.`));
    }
    assert.deepEqual([other.requests, closed.requests], [[], []]);
    const records = JSON.parse((await s.cli(["audit", "--json"])).stdout).filter(({ args }) => args.host);
    assert.deepEqual(
      records.map(({ args, outcome }) => `${args.host} ${outcome}`).sort(),
      [`${listed.host} success`, `${other.host} NOT_PERMITTED`, `${closed.host} NOT_PERMITTED`].sort(),
    );
  },
);

commandTest(OVERLAY, "the web's two ports are judged apart if the policy lists only one", CURL, async (setup) => {
  await using s = scratch();
  // `allowOnly` refuses both before their name is looked up, and only one of them also lacks an entry.
  const network = { allowOnly: ["other.invalid"] };
  const policy = { preset: "yolo", sandbox: { shell: { network: ["pkg.invalid:443"] } }, network };
  await using crib = await shellIn(s, setup, { policy });
  const { notice } = await crib.call("run_shell", { command: "curl https://pkg.invalid; curl http://pkg.invalid" });
  assert.deepEqual(notice.match(/needs \w+/g), ["needs network", "needs sandbox"]);
});

commandTest(OVERLAY, "a listed host is a standing yes, but not in a dry run", CURL, async (setup) => {
  await using s = scratch();
  await using mock = mockServer();
  await using crib = await shellIn(s, setup, { policy: policyWith([mock.host], [mock]) });
  const { result } = await crib.ok("run_shell", { command: get(mock) }, { dryRun: true });
  assert.deepEqual([result.status !== 0, mock.requests], [true, []]);
  assert.equal((await crib.sh(get(mock))).stdout, "pong");
});

commandTest(OVERLAY, "with ask in a list, only the other hosts are asked about", CURL, async (setup) => {
  await using s = scratch();
  await using listed = mockServer();
  await using other = mockServer();
  const policy = policyWith([listed.host, "Ask"], [listed, other]);
  await using crib = await shellIn(s, setup, { policy, answer: once("yes") });
  assert.deepEqual([(await crib.sh(get(listed))).stdout, crib.asked.length], ["pong", 0]);
  assert.deepEqual([(await crib.sh(get(other))).stdout, crib.asked.length], ["pong", 1]);
  assert.match((await crib.call("run_shell", { command: get(other) })).notice, /declined its connection/);
  assert.equal(other.requests.length, 1);
});

commandTest(OVERLAY, "under coding, npm install asks once, and the second time not", needs("npm"), async (setup) => {
  await using s = scratch({
    "package.json": '{ "dependencies": { "@mock/pad": "1" } }',
    ".gitignore": "node_modules\n",
  });
  await using mock = await registry(s);
  await using crib = await shellIn(s, setup, { policy: policyWith("ask", [mock]), answer: once("always") });
  const command = `npm install --ignore-scripts --registry ${mock.url}`;
  await crib.sh(command);
  assert.ok(s.exists("node_modules/@mock/pad/i.js"));
  assert.match(crib.asked[0].text, new RegExp(`connects to ${mock.host}[^]*npm install`));
  await crib.sh("rm -r node_modules && npm cache clean --force");
  const before = mock.requests.length;
  await crib.sh(command);
  assert.deepEqual([crib.asked.length, mock.requests.length > before], [1, true]);
});

commandTest(OVERLAY, "a remembered host covers one command and one host, and no change", CURL, async (setup) => {
  await using s = scratch({ "a.txt": "a" });
  await using first = mockServer();
  await using second = mockServer();
  await using crib = await shellIn(s, setup, { policy: policyWith("ask", [first, second]), answer: once("always") });
  s.write("url", first.url);
  const command = 'curl -fsS "$(cat url)"; test ! -e remove || rm a.txt';
  await crib.ok("run_shell", { command });
  assert.deepEqual(offered(crib.asked[0]), ["yes", "no", "session", "always"]);
  await crib.ok("run_shell", { command });
  assert.equal(crib.asked.length, 1);

  assert.match((await crib.call("run_shell", { command: get(first) })).notice, /declined its connection/);
  s.write("remove", "");
  await crib.fails("DECLINED", "run_shell", { command });
  s.write("url", second.url);
  await crib.fails("DECLINED", "run_shell", { command });
  assert.deepEqual([first.requests.length, second.requests.length, s.exists("a.txt")], [3, 0, true]);
  assert.ok((await s.cli(["approvals"])).stdout.includes(`connections to ${first.host} by command`));
});

commandTest(OVERLAY, "an approval of the whole tool covers no host", CURL, async (setup) => {
  await using s = scratch({ "a.txt": "a" });
  await using mock = mockServer();
  await using crib = await shellIn(s, setup, { policy: policyWith("ask", [mock]), answer: once("always") });
  await crib.sh("rm a.txt");
  await crib.call("run_shell", { command: get(mock) });
  assert.deepEqual([crib.asked.length, mock.requests], [2, []]);
});

commandTest(
  OVERLAY,
  "each host of a parked command is approved in turn, and it changes files once",
  CURL,
  async (setup) => {
    await using s = scratch();
    await using first = mockServer();
    await using second = mockServer();
    await using third = mockServer();
    await using crib = await shellIn(s, setup, { policy: policyWith("ask", [first, second, third]) });
    const parked = parkedIn(s);
    const command = `echo ran >> log && ${get(first, second, third)}`;
    for (const { host } of [first, second, third]) {
      assert.ok((await crib.fails("APPROVAL_REQUIRED", "run_shell", { command })).includes(host));
      await parked.answer((await parked.list())[0], "yes");
    }
    assert.equal((await crib.ok("run_shell", { command })).stdout, "pongpongpong");
    assert.deepEqual([s.read("log"), historyOf(s).length], ["ran\n", 1]);
  },
);

commandTest(OVERLAY, "a command that has connected is not run again", needs("curl", "python3"), async (setup) => {
  await using s = scratch({ "old/a": "" });
  await using mock = mockServer();
  await using crib = await shellIn(s, setup, { policy: policyWith([mock.host], [mock]), answer: "yes" });
  const command = `${get(mock)} && python3 -c 'import os; os.rename("old", "new")'`;
  assert.match((await crib.call("run_shell", { command })).notice, /not run again/);
  assert.equal(mock.requests.length, 1);
});

commandTest(OVERLAY, "a job's question is parked, and its next try goes through", CURL, async (setup) => {
  await using s = scratch();
  await using mock = mockServer();
  await using crib = await shellIn(s, setup, { policy: policyWith("ask", [mock], "yolo"), answer: "yes" });
  const parked = parkedIn(s);
  const { job } = await crib.ok("run_shell", { command: `until ${get(mock)}; do sleep 0.1; done`, background: true });
  await eventually(async () => (await parked.list()).length > 0);
  assert.deepEqual([crib.asked, mock.requests], [[], []]);
  await parked.answer((await parked.list())[0], "yes");
  const { status, output } = await crib.ok("shell_job", { action: "wait", job });
  assert.deepEqual([status, output.endsWith("pong")], [0, true]);
});

const UNPROXIED = SETUPS.filter(({ wall }) => wall !== "bubblewrap");

commandTest(UNPROXIED, "a list is asked for as the whole network, even under yolo", CURL, async (setup) => {
  await using s = scratch();
  await using mock = mockServer();
  const policy = policyWith([mock.host], [mock], "yolo");
  await using crib = await shellIn(s, setup, { policy, answer: once("no", "yes") });
  await crib.fails("DECLINED", "run_shell", { command: get(mock) });
  assert.match(crib.asked[0].text, /whole network[^]*connect to any host/);
  assert.deepEqual(mock.requests, []);
  assert.equal((await crib.sh(get(mock))).stdout, "pong");
});

const LANDLOCK = SETUPS.filter(({ wall }) => wall === "landlock");

commandTest(LANDLOCK, "another command has no network until it is repeated and approved", CURL, async (setup) => {
  await using mock = mockServer();
  await using s = scratch({ "get.sh": get(mock) });
  await using crib = await shellIn(s, setup, { policy: policyWith("ask", [mock], "yolo"), answer: "yes" });
  assert.match((await crib.call("run_shell", { command: "sh get.sh" })).notice, /had no network/);
  assert.deepEqual([crib.asked, mock.requests], [[], []]);
  assert.equal((await crib.sh("sh get.sh")).stdout, "pong");
  assert.equal(crib.asked.length, 1);
});

commandTest(LANDLOCK, "that holds too if a pipe hides the command's failure", CURL, async (setup) => {
  await using mock = mockServer();
  await using s = scratch({ "get.sh": get(mock) });
  await using crib = await shellIn(s, setup, { policy: policyWith("ask", [mock], "yolo"), answer: "yes" });
  for (const command of ["sh get.sh | tail", "sh get.sh 2>&1 | tail"]) {
    assert.match((await crib.call("run_shell", { command })).notice, /had no network/);
    assert.equal((await crib.sh(command)).stdout, "pong");
  }
});

commandTest(LANDLOCK, "a command that needs the network is known behind its options", {}, async (setup) => {
  await using s = scratch();
  await using crib = await shellIn(s, setup, { policy: policyWith("ask", [], "yolo"), answer: "no" });
  for (const command of ["git -C app pull", "git -c a.b='c d' --no-pager push", "npm --prefix app ci"]) {
    await crib.fails("DECLINED", "run_shell", { command });
  }
  await crib.ok("run_shell", { command: "git -C app log --grep push" });
});

commandTest(OVERLAY, "a listed loopback port answers to both of its names", CURL, async (setup) => {
  await using s = scratch();
  await using mock = mockServer();
  for (const host of [`127.0.0.1:${mock.port}`, `localhost:${mock.port}`]) {
    await using crib = await shellIn(s, setup, { policy: policyWith([host], [{ host }]) });
    assert.equal((await crib.sh(`curl -fsS localhost:${mock.port} 127.0.0.1:${mock.port}`)).stdout, "pongpong");
  }
  await using closed = await shellIn(s, setup, { policy: policyWith([mock.host], []) });
  assert.match((await closed.call("run_shell", { command: `curl localhost:${mock.port}` })).notice, /was refused/);
  assert.equal(mock.requests.length, 4);
});

commandTest(OVERLAY, "a command that gives up before the answer comes is told so", CURL, async (setup) => {
  await using s = scratch();
  await using mock = mockServer();
  const answer = () => new Promise(() => {});
  await using crib = await shellIn(s, setup, { policy: policyWith("ask", [mock]), answer });
  const { notice } = await crib.call("run_shell", { command: `curl -m 1 ${mock.url}` });
  assert.equal(notice, `It ended while the user was being asked about ${mock.host}.`);
});
