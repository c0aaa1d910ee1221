import assert from "node:assert/strict";
import { AuditLog } from "../../../runtime/audit/log.ts";
import { run } from "../../support/scratch.ts";
import { attempt, logFolder, NOTHING } from "./log_folder.ts";

function audit(s, ...args) {
  const cli = import.meta.resolve("../../../runtime/frontends/cli/main.ts").replace("main.ts", "");
  const source = `import { main } from "${cli}main.ts";
    const commands = { audit: async () => (await import("${cli}commands/audit.ts")).auditCommand };
    Deno.exit(await main(${JSON.stringify(["audit", ...args])}, { commands, version: "0" }));`;
  return run(Deno.execPath(), ["eval", source], { env: { TOOLCRIB_HOME: s.home, NO_COLOR: "1" } });
}

Deno.test("audit lists newest last, filters, and prints nothing that a terminal would act on", async () => {
  using s = logFolder();
  using log = new AuditLog(s.folder);
  log.record(attempt({ tool: "a", workspace: s.home }), NOTHING);
  log.record(attempt({ tool: "b", frontend: "mcp", outcome: "DENIED" }), NOTHING);
  log.record(attempt({ tool: "c\x1b[2J\n", args: { text: "\u202e\x9b" } }), NOTHING);
  const tools = async (...args) =>
    JSON.parse((await audit(s, "--json", ...args)).stdout).map(({ tool }) => tool[0]).join("");
  assert.equal(await tools("--since", "1h", "--limit", "2"), "bc");
  assert.equal(await tools("--since", "2999-01-01"), "");
  assert.equal(await tools("--tool", "b", "--outcome", "denied", "--frontend", "mcp"), "b");
  assert.equal(await tools("--workspace", s.home), "a");
  assert.match((await audit(s)).stdout, /^([ -~]+\n){4}$/);
  for (const args of [["--since", "soon"], ["--limit", "0"], ["--outcome", "fine"], ["check"]]) {
    assert.equal((await audit(s, ...args)).code, 2);
  }
});

Deno.test("audit verify names the faulty line and exits with 1", async () => {
  using s = logFolder();
  s.fill(3);
  const whole = await audit(s, "verify");
  assert.deepEqual([whole.code, whole.stdout], [0, "The audit log is whole: 3 records in 1 file.\n"]);
  const [{ log }] = s.chains();
  Deno.writeTextFileSync(log, Deno.readTextFileSync(log).replace('"n":1', '"n":7'));
  const { code, stdout } = await audit(s, "verify");
  assert.equal(code, 1);
  assert.ok(stdout.startsWith(`${log}:2: The record was edited.`), stdout);
});
