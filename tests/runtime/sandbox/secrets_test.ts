import assert from "node:assert/strict";
import { Protection } from "../../../runtime/core/files/protection.ts";
import { withoutCredentials } from "../../../runtime/sandbox/secret_content.ts";
import { WALLS } from "../../../runtime/sandbox/walls/wall.ts";
import { WorkspaceScan } from "../../../runtime/sandbox/workspace_scan.ts";
import { seeded } from "../../support/random.ts";
import { runtimeIn, toolSource } from "../../support/runtime.ts";
import { run, scratch } from "../../support/scratch.ts";
import { behind, wallTest } from "../../support/walls.ts";

const NO_RULES = { protect: [], unprotect: [], pinned: [], hidden: [], readOnly: [], denied: [] };
const CAT = toolSource({}, "({ file }) => Deno.readTextFile(file)");
const KEY = `-----BEGIN OPENSSH PRIVATE KEY-----\n${"SECRET".repeat(10)}\n-----END OPENSSH PRIVATE KEY-----\n`;

const shell = async (host, command) => {
  const result = await host.call("run_shell", { command, timeoutMs: 120_000 });
  assert.ok(result.success, result.error);
  return result.data.stdout + result.data.stderr;
};

Deno.test("the usual secrets are protected by name, and their samples and namesakes are not", () => {
  const hidden = `.env .env.local .env.test .envrc .env.example.com .ENV prod.env app/prod.env.bak .dev.vars
    id_rsa id_rsa.bak id_ed25519_github AuthKey_1.p8 server.key~ release.keystore .npmrc .netrc _netrc .pypirc
    .aws/credentials home/.aws/sso/cache/a.json .git-credentials .kube/config .docker/config.json
    .config/gh/hosts.yml .config/gcloud/credentials.db terraform.tfstate.backup .obsidian/app.json`;
  const open = `.env.example .env.sample .env.local.example .env.template .env.dist example.env app.sample.env
    environment.md .environment.md credentials.md src/config src/env.ts vite-env.d.ts id_rsa.pub cacert.pem
    .aws/task.json docs/config.json keyboard.ts .github/config.json`;
  const protection = new Protection(NO_RULES);
  const isHidden = (path) => protection.shieldOf(path) === "hidden";
  assert.deepEqual(hidden.split(/\s+/).filter((path) => !isHidden(path)), []);
  assert.deepEqual(open.split(/\s+/).filter(isHidden), []);
  assert.equal(new Protection({ ...NO_RULES, unprotect: [".npmrc"] }).shieldOf(".npmrc"), undefined);
  assert.equal(new Protection({ ...NO_RULES, protect: [".env*"] }).shieldOf(".env.example"), "hidden");
});

wallTest(WALLS, "a secret under a harmless name is hidden from reads, searches and writes", async (wall) => {
  const secrets = {
    "conf/real.txt": "SECRET",
    "conf/aws/credentials": "SECRET",
    "deploy_key": KEY,
    "gcp/service-account.json": JSON.stringify({ private_key: KEY }),
    ".git/config": '[remote "origin"]\n\turl = https://me:SECRET@example.invalid/r.git\n',
    ".npmrc": "SECRET",
  };
  const harmless = { "conf/other.txt": "open", "sort_key": "open", "sub/.git/config": "open", ".env.example": "open" };
  await using s = scratch({ ...secrets, ...harmless });
  Deno.symlinkSync("conf/real.txt", s.at(".env"));
  Deno.symlinkSync("conf/aws", s.at(".aws"));
  s.tool("cat", CAT);
  await using host = await behind(wall, s);
  for (const path of Object.keys(secrets)) {
    assert.match((await host.call("read_file", { path })).error, /is protected/, path);
    assert.equal((await host.call("cat", { file: path })).code, "NOT_PERMITTED", path);
  }
  for (const file of Object.keys(harmless)) assert.equal((await host.call("cat", { file })).data, "open", file);
  assert.equal((await host.call("write_file", { path: "conf/real.txt", content: "" })).code, "NOT_PERMITTED");
  const found = await host.call("search_files", { query: "SECRET|open", regex: true });
  assert.match(JSON.stringify(found.data), /other\.txt/);
  assert.doesNotMatch(JSON.stringify(found), /SECRET"|real\.txt|deploy_key/);
  if (wall === "bubblewrap") assert.doesNotMatch(await shell(host, `cat ${Object.keys(secrets).join(" ")}`), /SECRET/);

  await using open = await behind(wall, s, { policy: { unprotect: ["conf/real.txt", "deploy_key", ".git/config"] } });
  for (const file of ["conf/real.txt", "deploy_key", ".git/config"]) {
    assert.match((await open.call("cat", { file })).data, /SECRET/);
  }
});

Deno.test("a token that is put into git's config later is hidden from then on", async () => {
  await using s = scratch({ ".git/config": "[core]\n" });
  await using crib = await runtimeIn(s);
  await crib.ok("read_file", { path: ".git/config" });
  s.write(".git/config", "[http]\n\textraheader = AUTHORIZATION: basic SECRET\n");
  // The scan may be up to `scanAgeMs` old.
  await new Promise((resolve) => setTimeout(resolve, 1_050));
  await crib.fails("NOT_PERMITTED", "read_file", { path: ".git/config" });
});

wallTest(["bubblewrap"], "programs get settings without their credentials, so git and npm still work", async (wall) => {
  await using s = scratch({ "a.txt": "a", ".npmrc": "save-exact=true\n", "web/.npmrc": "fund=false\n_auth=SECRET\n" });
  const setUp = "git init -q && git add .npmrc && git remote add origin https://me:SECRET@example.invalid/r.git";
  await run("sh", ["-c", setUp], { cwd: s.workspace });
  await using host = await behind(wall, s);
  const said = await shell(
    host,
    "git remote get-url origin; cat .npmrc web/.npmrc; git diff --name-only; git add a.txt",
  );
  assert.equal(said, "https://example.invalid/r.git\nsave-exact=true\nfund=false\n");
  assert.match(await shell(host, "echo >> .npmrc; echo >> .git/config"), /Read-only[^]*Read-only/);
  assert.match(s.read(".git/config"), /me:SECRET@/);
});

Deno.test("no credential survives in a settings file's copy, and every other line does", () => {
  const random = seeded();
  const plain = ["[core]", "\turl = git@host:a/b.git", "\turl = ssh://git@host/a", "_authToken=${NPM_TOKEN}", "a = b"];
  const secret = ["//host/:_authToken=SECRET", "; _password = SECRET", 'npmAuthToken: "SECRET"', "\tpassword=SECRET"];
  const urls = ["https://SECRET@host/a", "HTTP://me:SECRET@host", "https://a@b:SECRET@host/", "ftp://me:SECRET@host"];
  for (let round = 0; round < 200; round++) {
    const end = random.pick(["\n", "\r\n"]);
    const lines = random.list(8, () => random.pick([...plain, ...secret, `url = ${random.pick(urls)}`]));
    const kept = withoutCredentials(lines.map((line) => line + end).join(""));
    assert.doesNotMatch(kept, /SECRET/, `seed ${random.seed}`);
    const isPlain = (line) => plain.includes(line);
    assert.deepEqual(kept.split(end).filter(isPlain), lines.filter(isPlain), `seed ${random.seed}`);
  }
});

wallTest(WALLS, "a folder that cannot be searched for secrets is denied, and the rest works", async (wall) => {
  await using s = scratch({ "dark/.env": "SECRET", "shut/.env": "SECRET", "light/a": "open" });
  Deno.chmodSync(s.at("dark"), 0o311);
  Deno.chmodSync(s.at("shut"), 0o644);
  s.tool("cat", CAT);
  await using host = await behind(wall, s);
  assert.equal((await host.call("cat", { file: "dark/.env" })).code, "NOT_PERMITTED");
  assert.equal((await host.call("cat", { file: "light/a" })).data, "open");
  for (const [name, args] of [["list_directory", {}], ["find_files", { query: "a" }]]) {
    assert.match(JSON.stringify((await host.call(name, args)).data), /light/);
  }
  if (wall !== "bubblewrap") return;
  const said = await shell(host, "chmod 755 dark shut; cat dark/.env shut/.env light/a");
  assert.deepEqual([/SECRET/.test(said), /open/.test(said)], [false, true]);
});

wallTest(["bubblewrap"], "a name that is not UTF-8 hides no secret from the scan", async (wall) => {
  await using s = scratch({ "caf\ufffd/a": "", "a": "open" });
  const make = String.raw`e=$(printf '\351'); mkdir caf$e th$e; echo SECRET | tee caf$e/.env th$e/.env cl$e.pem
    echo plain > r$e.txt; ln -s th$e link`;
  await run("sh", ["-c", make], { cwd: s.workspace });
  s.tool("cat", CAT);
  await using host = await behind(wall, s);
  const said = await shell(host, "cat caf*/.env th*/.env link/.env cl*.pem; umount th*; cat th*/.env a r*.txt; id -u");
  assert.doesNotMatch(said, /SECRET/);
  assert.match(said, new RegExp(`openplain\n${Deno.uid()}\n`));
  assert.equal((await host.call("cat", { file: "link/.env" })).code, "NOT_PERMITTED");
});

wallTest(["bubblewrap"], "a secret deep in a large workspace is hidden, and its neighbours are not", async (wall) => {
  const deep = ["a/deep/er", "z/deep/er", "node_modules/deep"];
  await using s = scratch(Object.fromEntries(deep.flatMap((at) => [[`${at}/.env`, "SECRET"], [`${at}/b`, "open"]])));
  for (const folder of ["a", "z"]) {
    const seed = s.write(`${folder}/seed`, "");
    for (let n = 0; n < 26_000; n++) Deno.linkSync(seed, s.at(`${folder}/${n}`));
  }
  s.tool("cat", CAT);
  await using host = await behind(wall, s);
  for (const at of deep) {
    assert.equal((await host.call("cat", { file: `${at}/.env` })).code, "NOT_PERMITTED");
    assert.equal((await host.call("read_file", { path: `${at}/.env` })).code, "NOT_PERMITTED");
    assert.equal((await host.call("cat", { file: `${at}/b` })).data, "open");
  }
  const said = await shell(host, `cat ${deep.map((at) => `${at}/.env ${at}/b`).join(" ")}`);
  assert.deepEqual([/SECRET/.test(said), said.startsWith("openopenopen")], [false, true]);
});

Deno.test("whatever the scan's bound, each secret is either found or lies in a folder that counts as unseen", async () => {
  const random = seeded();
  const folder = () => random.list(4, () => random.pick(["a", "b", "c", "node_modules"]));
  const paths = Array.from({ length: 150 }, (_, n) => [...folder(), random.chance(0.2) ? ".env" : `${n}`].join("/"));
  await using s = scratch(Object.fromEntries(paths.map((path) => [path, ""])));
  for (const mostEntries of [1, 10, 40, 80, 120, 10_000]) {
    const scan = new WorkspaceScan(s.workspace, new Protection(NO_RULES), { mostEntries });
    const { protectedPaths, unseen, complete } = await scan.current();
    const isDenied = (path) =>
      [...protectedPaths.hidden, ...unseen.paths].some((one) => `${path}/`.startsWith(`${one}/`));
    assert.deepEqual(paths.filter((path) => path.endsWith(".env") && !isDenied(s.at(path))), []);
    assert.equal(complete, mostEntries === 10_000);
    if (complete) assert.deepEqual(paths.filter((path) => !path.endsWith(".env") && isDenied(s.at(path))), []);
  }
});

Deno.test("past the scan's bound a user's tool is kept out and told why, and a built-in one still works", async () => {
  await using s = scratch({ "certs/seed": "", "node_modules/a/.env": "SECRET", "node_modules/a/b": "open", c: "open" });
  for (let n = 0; n < 5_000; n++) Deno.linkSync(s.at("certs/seed"), s.at(`certs/${n}.pem`));
  s.tool("cat", CAT);
  await using crib = await runtimeIn(s);
  assert.match(await crib.fails("NOT_PERMITTED", "cat", { file: "node_modules/a/.env" }), /its bound.*node_modules/);
  assert.equal(await crib.ok("cat", { file: "c" }), "open");
  assert.match(JSON.stringify(await crib.ok("read_file", { path: "node_modules/a/b" })), /open/);
  await crib.fails("NOT_PERMITTED", "read_file", { path: "node_modules/a/.env" });
  assert.match((await s.cli(["doctor"])).stdout, /stopped at its bound/);
});

wallTest(
  ["bubblewrap"],
  "many protected paths are all hidden from a program, which cannot lift a mask",
  async (wall) => {
    await using s = scratch({ "p0/.ssh/a": "SECRET", "p1/toolcrib.yaml": "", "p1/a": "open" });
    for (let n = 0; n < 1_900; n++) s.write(`p${n}/.env`, "SECRET");
    await using host = await behind(wall, s);
    const attempts = "umount p1/.env; unshare -Urm umount p1/.env; chmod 700 p0/.ssh; cat p*/.env p0/.ssh/a";
    const said = await shell(host, `(${attempts}) 2> /dev/null; cat p1/a; grep CapEff /proc/self/status; echo > p1/b`);
    assert.equal(said, "openCapEff:\t0000000000000000\n");
    assert.match(await shell(host, "echo > p1/toolcrib.yaml"), /Read-only/);
    assert.deepEqual([s.read("p1/b"), s.read("p1/.env")], ["\n", "SECRET"]);
  },
);

wallTest(WALLS, "a tool cannot change the mode or times of a file that it may only read", async (wall) => {
  await using s = scratch({ "ok.txt": "", ".git/hooks/sample": "" });
  const execute = `async ({ file }) => {
    const [fd, handle] = [fs.openSync(file, "r"), await open(file, "r")];
    const attempts = [
      () => fs.fchmodSync(fd, 0o777),
      () => fs.futimesSync(fd, 1, 1),
      () => new Promise((resolve) => fs.fchmod(fd, 0o777, resolve)),
      () => handle.chmod(0o777),
    ];
    for (const attempt of attempts) await Promise.try(attempt).catch(() => {});
    await handle.close();
    return "tried";
  }`;
  const imports = 'import fs from "node:fs"; import { open } from "node:fs/promises";';
  for (const classification of ["READ", "WRITE"]) {
    s.tool(classification, toolSource({ classification }, execute, imports));
  }
  await using host = await behind(wall, s);
  const isChanged = async (tool, file) => {
    assert.equal((await host.call(tool, { file })).data, "tried");
    const { mode, mtime } = Deno.statSync(s.at(file));
    return [(mode & 0o777) === 0o777, mtime.getTime() === 1000];
  };
  assert.deepEqual(await isChanged("READ", "ok.txt"), [false, false]);
  assert.deepEqual(await isChanged("WRITE", ".git/hooks/sample"), [false, false]);
  assert.deepEqual(await isChanged("WRITE", "ok.txt"), [true, true]);
});

wallTest(["bubblewrap", "landlock"], "the kernel keeps a file's mode from a READ tool's worker too", async (wall) => {
  await using s = scratch({ "ok.txt": "" });
  const code =
    `import fs from "node:fs"; try { fs.fchmodSync(fs.openSync("ok.txt"), 0o777); } catch {} postMessage(1);`;
  const execute = `() => new Promise((resolve) => {
    new Worker("data:text/javascript," + ${
    JSON.stringify(code)
  }, { type: "module" }).onmessage = () => resolve("tried");
  })`;
  for (const classification of ["READ", "WRITE"]) s.tool(classification, toolSource({ classification }, execute));
  await using host = await behind(wall, s);
  for (const tool of ["READ", "WRITE"]) {
    assert.equal((await host.call(tool)).data, "tried");
    assert.equal((Deno.statSync(s.at("ok.txt")).mode & 0o777) === 0o777, tool === "WRITE");
  }
});

Deno.test("each token has its own cache folder, and its own home in the shell", async () => {
  await using s = scratch();
  const execute = `async ({ text }, { cacheDir }) => {
    if (text) await Deno.writeTextFile(cacheDir + "/note", text);
    return await Deno.readTextFile(cacheDir + "/note").catch(() => "nothing");
  }`;
  s.tool("memo", toolSource({}, execute));
  await using host = await behind(undefined, s);
  const as = async (principal, name, args) => (await host.call(name, args, { principal, session: principal })).data;
  await as("a", "memo", { text: "of a" });
  await as("a", "run_shell", { command: "echo of a > ~/note" });
  for (const [principal, seen] of [["b", false], ["a", true]]) {
    assert.equal(await as(principal, "memo", {}) === "of a", seen);
    assert.equal((await as(principal, "run_shell", { command: "cat ~/note" })).stdout === "of a\n", seen);
  }
});
