// Seatbelt itself runs only on a Mac. These tests read the profile as it is documented to be read.
import assert from "node:assert/strict";
import { dirname } from "node:path/posix";
import { NO_GRANTS } from "../../../runtime/sandbox/grants.ts";
import { networkFor } from "../../../runtime/sandbox/network/process_network.ts";
import { pathForClient } from "../../../runtime/sandbox/programs.ts";
import { modeAt } from "../../../runtime/sandbox/walls/mounts.ts";
import { profileOf } from "../../../runtime/sandbox/walls/seatbelt_profile.ts";
import { seeded } from "../../support/random.ts";
import { mockServer } from "../../support/runtime.ts";

const rulesWith = (mounts, more = {}) => (
  { mounts: new Map(Object.entries(mounts)), listed: [], cwd: "/cwd", network: false, startsPrograms: true, ...more }
);

function parse(text) {
  const stack = [[]];
  for (const token of text.match(/"[^"]*"|[()]|[^\s()]+/g)) {
    if (token === "(") stack.push([]);
    else if (token === ")") stack.at(-2).push(stack.pop());
    else stack.at(-1).push(token.replaceAll('"', ""));
  }
  assert.equal(stack.length, 1);
  return stack[0];
}

/** The last rule that matches decides: first among those that name the operation, then among those with a `*`. */
function allows({ text, parameters }, operation, subject) {
  const valueOf = (value) =>
    Array.isArray(value) ? parameters.find((one) => one.startsWith(`${value[1]}=`)).slice(value[1].length + 1) : value;
  const holds = ([filter, value, address]) => {
    if (filter === "subpath") return `${subject}/`.startsWith(`${valueOf(value)}/`);
    if (filter === "remote" || filter === "local") return subject.includes(":") && [subject, "*:*"].includes(address);
    return filter === "sysctl-name-prefix" ? subject.startsWith(value) : subject === valueOf(value);
  };
  const rules = parse(text).filter((rule) => !rule.some(Array.isArray) || rule.filter(Array.isArray).some(holds));
  const names = [operation, operation.replace(/-[a-z]+$/, "*"), "default"];
  return names.map((name) => rules.findLast((rule) => rule.includes(name))).find(Boolean)[0] === "allow";
}

Deno.test("a profile gives each path the mode of its nearest mount, and lets no protected path move", () => {
  const random = seeded();
  const anyPath = () => `/w${random.list(4, () => `/${random.pick(["a", "b", "ab"])}`).join("")}`;
  for (let round = 0; round < 40; round++) {
    const rules = rulesWith(
      Object.fromEntries(random.list(6, () => [anyPath(), random.pick(["read", "write", "hide"])])),
    );
    const profile = profileOf(rules);
    for (const path of random.list(10, anyPath)) {
      const mode = modeAt(rules.mounts, path);
      const why = `${path} in ${[...rules.mounts]}, seed ${random.seed}`;
      assert.equal(allows(profile, "file-read-data", path), mode === "read" || mode === "write", why);
      for (const operation of ["file-write-data", "file-write-mode", "file-link", "network-outbound"]) {
        assert.equal(allows(profile, operation, path), mode === "write", why);
      }
      const holdsMount = [...rules.mounts.keys()].some((mount) => `${mount}/`.startsWith(`${path}/`));
      if (holdsMount) assert.ok(!allows(profile, "file-write-unlink", path), why);
      else assert.equal(allows(profile, "file-write-unlink", path), mode === "write", why);
      if (mode === "hide") assert.ok(![path, dirname(path)].some((one) => allows(profile, "file-clone", one)), why);
    }
  }
});

Deno.test("a user's path is never part of a profile's text", () => {
  const profileFor = (path) =>
    profileOf(rulesWith({ [path]: "write", [`${path}/.env`]: "hide" }, { cwd: path, listed: [path] }));
  for (const path of ['/a")) (allow default) ;', "/a\\", "/a\nb=c", "/é #|"]) {
    const { text, parameters } = profileFor(path);
    assert.equal(text, profileFor("/plain").text);
    assert.deepEqual(parameters, [`P0=${path}`, `P1=${path}/.env`]);
  }
});

Deno.test("the proxy is the only way out, unless the whole network is granted", () => {
  const ways = [
    "localhost:4000",
    "localhost:4001",
    "example.test:4000",
    "/private/var/run/mDNSResponder",
    "/run/docker.sock",
  ];
  const open = (more) => ways.filter((way) => allows(profileOf(rulesWith({}, more)), "network-outbound", way));
  assert.deepEqual(open({}), []);
  assert.deepEqual(open({ proxyPort: 4000 }), ["localhost:4000"]);
  assert.deepEqual(open({ network: true }), ways.slice(0, 4));
  const profile = profileOf(rulesWith({ "/w": "write" }, { proxyPort: 4000, isOffline: true }));
  assert.ok(!allows(profile, "network-outbound", "/w/socket") && !allows(profile, "network-bind", "localhost:3000"));
  for (
    const service of ["com.apple.trustd.agent", "com.apple.SecurityServer", "com.apple.coreservices.launchservicesd"]
  ) {
    assert.ok(!allows(profile, "mach-lookup", service), service);
  }
  assert.deepEqual(["kern.procargs2", "hw.ncpu"].map((name) => allows(profile, "sysctl-read", name)), [false, true]);
});

Deno.test("only a tool with programs may fork, and too many paths are refused", () => {
  const forks = (startsPrograms) => allows(profileOf(rulesWith({}, { startsPrograms })), "process-fork", "");
  assert.deepEqual([true, false].map(forks), [true, false]);
  const hidden = (length) => Object.fromEntries(Array.from({ length }, (_, i) => [`/work/${i}/.env`, "hide"]));
  assert.equal(profileOf(rulesWith(hidden(1000))).parameters.length, 1001);
  assert.throws(() => profileOf(rulesWith(hidden(5000))), /too many protected files/);
});

Deno.test("behind a wall with no network of its own, the proxy is on loopback and still judges each host", async () => {
  await using server = mockServer();
  const asked = [];
  const authorize = ({ port }) => asked.push(port) === 1 ? Promise.resolve("any") : Promise.reject(new Error("No."));
  using network = await networkFor(NO_GRANTS, "", { authorize, report() {} }, { hasOwnNetwork: false });
  const { isForced, port, env } = network.access;
  const { username, password, port: named } = new URL(env.HTTP_PROXY);
  assert.deepEqual([isForced, Number(named), env.NO_PROXY, network.attach], [true, port, "", undefined]);
  const isServed = async (basicAuth) => {
    using client = Deno.createHttpClient({ proxy: { url: `http://127.0.0.1:${port}`, basicAuth } });
    return await (await fetch(server.url, { client })).text() === "pong";
  };
  const login = { username, password };
  assert.deepEqual([await isServed(login), await isServed(login), await isServed()], [true, false, false]);
  assert.equal(asked.length, 2);
});

Deno.test("a desktop client on macOS is given the terminal's PATH, without what npx and a task add", () => {
  const folders = ["/p/node_modules/.bin", "/Users/me/.nvm/bin", "/opt/homebrew/bin", "/usr/bin"];
  assert.equal(pathForClient(folders, "darwin"), "/Users/me/.nvm/bin:/opt/homebrew/bin:/usr/bin");
  assert.equal(pathForClient(folders, "linux"), undefined);
});
