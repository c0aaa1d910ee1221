import assert from "node:assert/strict";
import { WALLS } from "../../../runtime/sandbox/walls/wall.ts";
import { needs } from "../../support/programs.ts";
import { toolSource } from "../../support/runtime.ts";
import { run, scratch } from "../../support/scratch.ts";
import { behind, wallTest } from "../../support/walls.ts";

const CAT = toolSource({}, "({ file }) => Deno.readTextFile(file)");
const KEY = `-----BEGIN OPENSSH PRIVATE KEY-----\n${"SECRET".repeat(10)}\n-----END OPENSSH PRIVATE KEY-----\n`;

const shell = async (host, command) => {
  const result = await host.call("run_shell", { command, timeoutMs: 120_000 });
  assert.ok(result.success, result.error);
  return result.data.stdout + result.data.stderr;
};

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

wallTest(
  ["bubblewrap"],
  "programs get settings without their credentials, so git and npm still work",
  needs("git"),
  async (wall) => {
    await using s = scratch({
      "a.txt": "a",
      ".npmrc": "save-exact=true\n",
      "web/.npmrc": "fund=false\n_auth=SECRET\n",
    });
    const setUp = "git init -q && git add .npmrc && git remote add origin https://me:SECRET@example.invalid/r.git";
    await run("sh", ["-c", setUp], { cwd: s.workspace });
    await using host = await behind(wall, s);
    const said = await shell(
      host,
      "git remote get-url origin; cat .npmrc web/.npmrc; git diff --name-only; git add a.txt",
    );
    assert.equal(said, "https://example.invalid/r.git\nsave-exact=true\nfund=false\n");
    assert.match(await shell(host, "echo >> web/.npmrc; echo >> .git/config"), /Read-only[^]*Read-only/);
    assert.equal(await shell(host, "echo fund=false >> .npmrc"), "");
    assert.equal(s.read(".npmrc"), "save-exact=true\nfund=false\n");
    assert.match(s.read(".git/config"), /me:SECRET@/);
  },
);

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
    await shell(host, "echo > p1/toolcrib.yaml; rm -f p1/.env");
    assert.deepEqual([s.read("p1/b"), s.read("p1/.env"), s.read("p1/toolcrib.yaml")], ["\n", "SECRET", ""]);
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
