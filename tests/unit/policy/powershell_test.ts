import assert from "node:assert/strict";
import { powerShellLine } from "../../../runtime/approvals/invocation.ts";
import { assertAll, judgeUnder, withRules } from "./shell_lines.ts";

const POWERSHELL = { usesPowerShell: true };

Deno.test("no rule on a command approves one for PowerShell", async () => {
  const [policy, lines] = [withRules("APPROVE", "echo *", "ls"), ["ls", "echo a", "ls && echo a"]];
  assertAll(await judgeUnder(policy), "APPROVE", lines);
  assertAll(await judgeUnder(policy, POWERSHELL), "ASK_USER", lines);
  assertAll(await judgeUnder({ preset: "yolo" }, POWERSHELL), "APPROVE", lines);
});

Deno.test("a rule that restricts holds under the spellings of Windows", async () => {
  const policy = withRules("DENY", "git push *", "npm publish *");
  assertAll(await judgeUnder(policy), "DENY", ["git.exe push", "/c/Git/cmd/GIT.EXE -C a push", "npm.cmd publish"]);
  const judge = await judgeUnder(policy, POWERSHELL);
  assertAll(judge, "DENY", ["git push", "& C:\\Git\\cmd\\git.exe push", "git pu`sh", "if ($a) { git `\r\n push }"]);
  assertAll(judge, "APPROVE", ["git.exe status", "Get-ChildItem"]);
  assertAll(await judgeUnder({ preset: "coding", tools: { run_shell: "APPROVE" } }, POWERSHELL), "ASK_USER", [
    "git.exe reset --hard",
  ]);
});

Deno.test("a command that is printed for PowerShell keeps each word as text", () => {
  assert.equal(powerShellLine(["C:\\bin\\deno.exe", "-A", "--no-config"]), "C:\\bin\\deno.exe -A --no-config");
  assert.equal(
    powerShellLine(["C:\\Zoë’s $bin\\deno.exe", "a,b", "@a"], "C:\\it's"),
    "$env:TOOLCRIB_HOME = 'C:\\it''s'; & 'C:\\Zoë’’s $bin\\deno.exe' 'a,b' '@a'",
  );
});
