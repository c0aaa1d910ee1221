import assert from "node:assert/strict";
import { scratch } from "../../../support/scratch.ts";

const POLICY = `features: { research: { preset: read_only } }
rules:
  - { tool: write_file, when: { path: "drafts/**" }, permission: APPROVE, reason: Drafts are cheap }
  - { changes: "journal/**", permission: DENY }
tests:
  - { tool: write_file, args: { path: notes/a.md }, expect: ASK_USER }
  - { tool: write_file, args: { path: drafts/a.md }, expect: APPROVE }
  - { tool: write_file, args: { path: drafts/../journal/a.md }, expect: DENY }
  - { tool: write_file, feature: research, expect: DENY }
  - { tool: read_file, args: { path: .env }, expect: DENY }
`;

Deno.test("policy explain shows each layer and the deciding line, and changes nothing", async () => {
  await using s = scratch();
  const explain = (...words: string[]) =>
    s.cli(["policy", "explain", ...words, "--policy", s.write("../p.yaml", POLICY)]);
  const { code, stdout, stderr } = await explain("write_file", "path=drafts/a.md");
  assert.equal(code, 0, stderr);
  assert.match(stdout, /global preset +ASK_USER/);
  assert.match(stdout, /^APPROVE: rules\[0\] says APPROVE \(p.yaml:3\): Drafts are cheap$/m);
  assert.ok(!s.exists("drafts"));
  assert.equal(JSON.parse((await explain("write_file", "--feature", "research", "--json")).stdout).permission, "DENY");
  assert.match((await explain("read_file", "path=.env")).stdout, /^DENY.*protected/);
  assert.equal((await explain("no_such_tool")).code, 2);
});

Deno.test("policy check exits 0 when sound, 1 on a failed test or a finding, and 2 when invalid", async () => {
  await using s = scratch();
  const check = (text: string, ...more: string[]) => s.cli(["policy", "check", s.write("../p.yaml", text), ...more]);
  const sound = await check(POLICY);
  assert.equal(sound.code, 0, sound.stdout + sound.stderr);
  assert.match(sound.stdout, /5 of 5 tests passed, 0 findings/);
  const failed = await check(POLICY.replace("expect: ASK_USER", "expect: APPROVE"));
  assert.equal(failed.code, 1);
  assert.match(failed.stdout, /p.yaml:6: tests\[0\] expects APPROVE for write_file, but gets ASK_USER/);
  const idle = await check("rules: [{ tool: writ_file, permission: DENY }]", "--json");
  assert.equal(idle.code, 1);
  assert.match(JSON.parse(idle.stdout).findings[0], /Did you mean "write_file"/);
  assert.equal((await check("rules: [{ tool: write_file }]")).code, 2);
});
