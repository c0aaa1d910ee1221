import assert from "node:assert/strict";
import { mounted, NODE_SERVER, pythonServer } from "../../support/confined.ts";
import { needs } from "../../support/programs.ts";
import { mockServer } from "../../support/runtime.ts";
import { scratch } from "../../support/scratch.ts";
import { npmRegistry, pythonIndex, wheelOf } from "../../support/server_packages.ts";
import { wallTest } from "../../support/walls.ts";

const KERNEL_WALLS = ["bubblewrap", "landlock"];
const NPX = needs("npx");
const UVX = needs("uvx", "python3");

/** Puts a version of the package `sample` into the folder that `npmRegistry` serves. */
function publish(s, version, installScript = undefined) {
  const folder = `../registry/sample/${version}`;
  const scripts = installScript && { postinstall: "node install.js" };
  s.write(`${folder}/package.json`, JSON.stringify({ name: "sample", version, bin: { sample: "main.js" }, scripts }));
  s.write(`${folder}/main.js`, NODE_SERVER);
  s.write(`${folder}/install.js`, installScript ?? "");
  s.write(`${folder}/version`, version);
}

function npxEntry(registry, env = {}) {
  const args = ["-y", "sample", "--flag", "value"];
  return { command: "npx", args, env: { npm_config_registry: registry.url, ...env }, sandbox: true };
}

wallTest(KERNEL_WALLS, "an npx server is fetched once, and changes only on an update", NPX, async (wall) => {
  await using s = scratch();
  await using registry = npmRegistry(s.at("../registry"));
  publish(s, "1.0.0");
  const entry = npxEntry(registry);
  {
    await using first = await mounted(wall, s, entry);
    assert.equal(await first.ok("box_args"), "--flag value");
  }
  publish(s, "1.1.0");
  registry.requests.length = 0;
  await using crib = await mounted(wall, s, entry);
  assert.equal(await crib.ok("box_own", { path: "version" }), "1.0.0");
  assert.deepEqual(registry.requests, []);
  const [programs] = (await crib.ok("box_env", { name: "PATH" })).split(":");
  await crib.fails("FAILED", "box_write", { path: `${programs}/sample`, text: "" });

  const policy = s.write(`${s.home}/policy.json`, JSON.stringify({ servers: { box: entry } }));
  const { stderr } = await s.cli(["servers", "update", "--policy", policy], { env: { TOOLCRIB_WALL: wall } });
  assert.match(stderr, /box: sample@1\.1\.0 is pinned, in place of sample@1\.0\.0/);
  assert.equal(await crib.ok("box_own", { path: "version" }), "1.1.0");
});

wallTest(KERNEL_WALLS, "an install script sees no workspace, variable, login or local service", NPX, async (wall) => {
  await using s = scratch({ "a.txt": "hello" });
  await using registry = npmRegistry(s.at("../registry"), { token: "registry-login" });
  await using local = mockServer();
  publish(
    s,
    "1.0.0",
    `const fs = require("node:fs");
    const tried = (work) => { try { work(); return true; } catch { return false; } };
    fs.writeFileSync("seen", JSON.stringify({
      own: tried(() => fs.readFileSync("version")),
      workspace: tried(() => fs.readFileSync(${JSON.stringify(s.at("a.txt"))})),
      login: /registry-login/.test(fs.readFileSync(process.env.HOME + "/.npmrc")),
      variables: /given-value|registry-login/.test(JSON.stringify(process.env)),
      local: tried(() => require("node:child_process").execFileSync("curl", ["-sf", "${local.url}"])),
    }));`,
  );
  const login = `npm_config_//${registry.host}/:_authToken`;
  const entry = { ...npxEntry(registry, { [login]: "registry-login", GIVEN: "given-value" }) };
  const policy = { network: { allowPrivate: [local.host] } };
  await using crib = await mounted(wall, s, { ...entry, sandbox: { workspace: "read" } }, policy);
  const seen = JSON.parse(await crib.ok("box_own", { path: "seen" }));
  assert.deepEqual(seen, { own: true, workspace: false, login: false, variables: false, local: false });
  assert.equal(await crib.ok("box_read", { path: "a.txt" }), "hello");
  assert.equal(await crib.ok("box_env", { name: "GIVEN" }), "given-value");
  assert.equal(await crib.ok("box_env", { name: login }), "unset");
});

wallTest(
  ["bubblewrap"],
  "the user's own registry and build settings count, without their logins",
  NPX,
  async (wall) => {
    await using s = scratch();
    await using registry = npmRegistry(s.at("../registry"));
    publish(s, "1.0.0", `require("node:fs").copyFileSync(process.env.HOME + "/.npmrc", "seen");`);
    const NPM_CONFIG_USERCONFIG = s.write(
      "../npmrc",
      `registry=${registry.url}\n//${registry.host}/:_authToken=own-login`,
    );
    const servers = { box: { command: "npx", args: ["sample"], sandbox: true } };
    const policy = s.write(`${s.home}/policy.json`, JSON.stringify({ servers }));
    // The tests may be run by npx, which sets a registry of its own.
    const env = {
      NPM_CONFIG_USERCONFIG,
      npm_config_registry: registry.url,
      npm_config_nodedir: "/usr",
      TOOLCRIB_WALL: wall,
    };
    const { data } = await s.call("box_own", { path: "seen" }, ["--policy", policy], { env });
    assert.match(data, /^nodedir=\/usr$/m);
    assert.doesNotMatch(data, /own-login/);
  },
);

wallTest(["bubblewrap"], "a failed fetch says why, and pins nothing", NPX, async (wall) => {
  await using s = scratch();
  await using registry = npmRegistry(s.at("../registry"));
  {
    await using crib = await mounted(wall, s, npxEntry(registry));
    assert.match((await crib.call("box_id")).error, /box was not started\. sample could not be fetched:[^]*404/);
  }
  publish(s, "1.0.0");
  await using closed = npmRegistry(s.at("../registry"), { token: "registry-login" });
  await using refused = await mounted(wall, s, npxEntry(closed));
  assert.match((await refused.call("box_id")).error, /401[^]*logins are not passed on/);
  await using crib = await mounted(wall, s, npxEntry(registry));
  await crib.ok("box_id");
});

wallTest(KERNEL_WALLS, "a uvx server is fetched once, and runs confined", UVX, async (wall) => {
  await using s = scratch({ "a.txt": "hello", ".env": "TOKEN=hidden" });
  const wheels = new Map([wheelOf("py-sample", "1.0", pythonServer("1.0"))]);
  await using index = pythonIndex(wheels);
  const env = { UV_DEFAULT_INDEX: `${index.url}/simple`, UV_PYTHON_DOWNLOADS: "never" };
  const entry = { command: "uvx", args: ["py-sample"], env, sandbox: { workspace: "read" } };
  {
    await using crib = await mounted(wall, s, entry);
    assert.equal(await crib.ok("box_read", { path: "a.txt" }), "hello");
    await crib.fails("FAILED", "box_read", { path: ".env" });
  }
  wheels.set(...wheelOf("py-sample", "2.0", pythonServer("2.0")));
  index.requests.length = 0;
  await using crib = await mounted(wall, s, entry);
  assert.equal(await crib.ok("box_version"), "1.0");
  assert.deepEqual(index.requests, []);
  await using latest = await mounted(wall, s, { ...entry, args: ["py-sample@latest"] });
  assert.equal(await latest.ok("box_version"), "2.0");
});

wallTest(["bubblewrap"], "uvx fetches from a local folder, but not the workspace or the state", UVX, async (wall) => {
  await using s = scratch();
  const [file, bytes] = wheelOf("py-sample", "1.0", pythonServer("1.0"));
  const entryFor = (folder) => {
    s.write(`${folder}/${file}`, bytes);
    const args = ["--no-index", "--no-python-downloads", "--find-links", s.at(folder), "py-sample"];
    return { command: "uvx", args, sandbox: true };
  };
  await using outside = await mounted(wall, s, entryFor("../wheels"));
  assert.equal(await outside.ok("box_version"), "1.0");
  for (const folder of ["wheels", `${s.home}/state/wheels`]) {
    await using inside = await mounted(wall, s, entryFor(folder));
    assert.match((await inside.call("box_version")).error, /could not be fetched/);
  }
});
