import assert from "node:assert/strict";
import { existsSync, globSync } from "node:fs";
import { join } from "node:path";
import { verifyLog } from "../../../runtime/audit/chain.ts";
import { AuditLog } from "../../../runtime/audit/log.ts";
import { readLog } from "../../../runtime/audit/read.ts";
import { eventually } from "../../support/runtime.ts";
import { attempt, logFolder, NOTHING } from "./log_folder.ts";

const outcomes = (folder) => readLog(folder).map(({ outcome }) => outcome);

Deno.test("an attempt leaves one versioned line, in files that only the owner can read", () => {
  using s = logFolder();
  using log = new AuditLog(s.folder);
  assert.ok(!existsSync(s.folder));
  const ticket = log.begin(attempt(), NOTHING);
  assert.deepEqual(outcomes(s.folder), ["running"]);
  for (const path of ["", ...globSync("**", { cwd: s.folder })]) {
    assert.equal(Deno.statSync(join(s.folder, path)).mode & 0o077, 0, path);
  }
  log.record(attempt(), NOTHING, ticket);
  assert.equal(JSON.parse(Deno.readTextFileSync(s.chains()[0].log)).v, 1);
  assert.deepEqual(outcomes(s.folder), ["success"]);
});

Deno.test("a log that cannot be written throws, and works again once it can", () => {
  using s = logFolder();
  using log = new AuditLog(s.folder);
  Deno.writeTextFileSync(join(s.home, "state"), "");
  assert.throws(() => log.begin(attempt(), NOTHING), /audit log in .* cannot be written/);
  assert.throws(() => log.record(attempt(), NOTHING), /cannot be written/);
  Deno.removeSync(join(s.home, "state"));
  log.record(attempt(), NOTHING);
  assert.deepEqual(outcomes(s.folder), ["success"]);
});

Deno.test("a writer whose file is removed, replaced or cut starts another, and leaves the evidence", () => {
  const replace = (path) => (Deno.writeTextFileSync(`${path}.new`, ""), Deno.renameSync(`${path}.new`, path));
  for (const harm of [Deno.removeSync, replace, Deno.truncateSync]) {
    using s = logFolder();
    using log = new AuditLog(s.folder);
    log.record(attempt(), NOTHING);
    harm(s.chains()[0].log);
    log.record(attempt({ outcome: "DENIED" }), NOTHING);
    assert.deepEqual(outcomes(s.folder), ["DENIED"]);
    assert.equal(verifyLog(s.folder).faults.length, 1);
  }
});

Deno.test("several processes write and rotate at once, and the log verifies meanwhile", async () => {
  using s = logFolder();
  const body = `for (let n = 0; n < 300; n++) {
    const call = attempt({ args: { n, pid: Deno.pid } });
    log.record(call, NOTHING, n % 30 ? undefined : log.begin(call, NOTHING));
  }`;
  let ended;
  Promise.all([1, 2, 3].map(() => s.spawn(body, { rotateBytes: 9000 }).status)).then((all) => ended = all);
  const faults = [];
  await eventually(() => (faults.push(...verifyLog(s.folder).faults), ended));
  assert.deepEqual(faults, []);
  assert.equal(verifyLog(s.folder).records, 900);
  assert.equal(new Set(readLog(s.folder).map(({ args }) => JSON.stringify(args))).size, 900);
});

Deno.test("after kill -9 the log is whole, and the call under way joins a chain once, as interrupted", async () => {
  using s = logFolder();
  const child = s.spawn(
    `log.begin(attempt({ tool: "slow", args: { password: "hunter22" } }), NOTHING);
    for (let n = 0; n < 20000; n++) log.record(attempt(), NOTHING);
    setInterval(() => {}, 1000);`,
  );
  const slow = () => readLog(s.folder, { matches: ({ tool }) => tool === "slow" });
  try {
    await eventually(() => s.chains().some(({ log }) => Deno.statSync(log).size > 0));
    s.fill(1);
    assert.equal(slow()[0].outcome, "running");
  } finally {
    child.kill("SIGKILL");
    await child.status;
  }
  assert.deepEqual(verifyLog(s.folder).faults, []);
  assert.deepEqual(slow().map(({ outcome, args }) => [outcome, args.password]), [["interrupted", "[redacted]"]]);
  s.fill(1);
  s.fill(1);
  assert.deepEqual(slow().map(({ outcome, seq }) => [outcome, seq]), [["interrupted", 1]]);
  assert.deepEqual(verifyLog(s.folder).faults, []);
});

Deno.test("a death just after the record does not make a second one", () => {
  using s = logFolder();
  using log = new AuditLog(s.folder);
  const ticket = log.begin(attempt(), NOTHING);
  const pending = join(s.folder, "pending", `${ticket.id}.json`);
  const text = Deno.readTextFileSync(pending);
  log.record(attempt(), NOTHING, ticket);
  Deno.writeTextFileSync(pending, text);
  assert.deepEqual(outcomes(s.folder), ["success"]);
  s.fill(1);
  assert.equal(verifyLog(s.folder).records, 2);
  assert.ok(!existsSync(pending));
});

Deno.test("retention bounds one long run and many one-call runs, and is no fault", () => {
  const options = { rotateBytes: 16_000, keepBytes: 160_000 };
  for (const [runs, calls] of [[1, 3000], [300, 1]]) {
    using s = logFolder();
    for (let run = 0; run < runs; run++) s.fill(calls, options);
    const { faults, files, retiredThrough } = verifyLog(s.folder);
    assert.deepEqual(faults, []);
    assert.ok(files > 3 && files < 25 && retiredThrough, `${files} files`);
    assert.equal(readLog(s.folder, { limit: 1 })[0].args.n, calls - 1);
  }
});
