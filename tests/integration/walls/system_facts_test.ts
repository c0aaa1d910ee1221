import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import os from "node:os";
import { DatabaseSync } from "node:sqlite";
import { WALLS } from "../../../runtime/sandbox/walls/wall.ts";
import { checkedCalls, toolSource } from "../../support/runtime.ts";
import { scratch } from "../../support/scratch.ts";
import { behind, wallTest } from "../../support/walls.ts";

const FACTS = `async (_, { cacheDir, workspace }) => {
  Deno.writeTextFileSync(tmpdir() + "/scratch", "a");
  return {
    real: [cpus().length, os.platform(), os.release(), os.totalmem(), umask(), process.umask(), process.getuid()],
    neutral: [hostname(), userInfo().username, os.userInfo().username, Object.keys(os.networkInterfaces())],
    folders: [tmpdir(), homedir()].map((folder) => folder === cacheDir),
    above: await Promise.all([stat(dirname(workspace)), stat(dirname(workspace) + "/home/state"), readdir("..")]
      .map((answer) => answer.then(() => true, () => false))),
    granted: ["hostname", "networkInterfaces", "userInfo", "setPriority"]
      .filter((kind) => Deno.permissions.querySync({ name: "sys", kind }).state === "granted"),
  };
}`;
const IMPORTS = `import os, { cpus, homedir, hostname, tmpdir, userInfo } from "node:os";
  import { readdir, stat } from "node:fs/promises";
  import { dirname } from "node:path";
  import { umask } from "node:process";`;

wallTest(WALLS, "a tool gets the harmless facts, and neutral answers about the user and the machine", async (wall) => {
  await using s = scratch();
  s.tool("facts", toolSource({}, FACTS, IMPORTS));
  await using host = await behind(wall, s);
  assert.deepEqual(await checkedCalls(host.call).ok("facts"), {
    real: [os.cpus().length, os.platform(), os.release(), os.totalmem(), Deno.umask(), Deno.umask(), Deno.uid()],
    neutral: ["localhost", "user", "user", ["lo"]],
    folders: [true, true],
    above: [true, false, false],
    granted: [],
  });
});

const SQL = `({ path, sql, readOnly }) => {
  using db = new DatabaseSync(path, { readOnly });
  return db.prepare(sql).all();
}`;

wallTest(WALLS, "SQLite works in WAL mode", async (wall, t) => {
  await using s = scratch();
  const top = 'import { DatabaseSync } from "node:sqlite";';
  s.tool("reader", toolSource({}, SQL, top));
  s.tool("writer", toolSource({ classification: "WRITE" }, SQL, top));
  const create = (path) => {
    const db = new DatabaseSync(s.at(path));
    db.exec("PRAGMA journal_mode = WAL; CREATE TABLE t(a); INSERT INTO t VALUES (1)");
    return db;
  };
  create("closed.db").close();
  create("secret.key").close();
  await using host = await behind(wall, s);
  const { ok, fails } = checkedCalls(host.call);
  const select = (path) => ({ path, sql: "SELECT a FROM t", readOnly: true });

  await t.step("a READ tool reads a closed database, leaves nothing behind, and sees a later write", async () => {
    assert.deepEqual(await ok("reader", select("closed.db")), [{ a: 1 }]);
    assert.deepEqual(readdirSync(s.workspace).sort(), ["closed.db", "secret.key"]);
    await ok("writer", { path: "closed.db", sql: "UPDATE t SET a = 2", readOnly: false });
    assert.deepEqual(await ok("reader", select("closed.db")), [{ a: 2 }]);
  });

  await t.step("it reads rows that are only in the log, with or without the program that wrote them", async () => {
    using _live = create("live.db");
    for (const suffix of ["", "-wal"]) Deno.copyFileSync(s.at(`live.db${suffix}`), s.at(`left.db${suffix}`));
    assert.deepEqual(await ok("reader", select("live.db")), [{ a: 1 }]);
    assert.deepEqual(await ok("reader", select("left.db")), [{ a: 1 }]);
  });

  await t.step("it cannot write, or read a protected database", async () => {
    assert.match(await fails("FAILED", "reader", { ...select("closed.db"), sql: "DELETE FROM t" }), /readonly/);
    await fails("NOT_PERMITTED", "reader", { ...select("closed.db"), readOnly: false });
    await fails("NOT_PERMITTED", "reader", select("secret.key"));
  });
});
