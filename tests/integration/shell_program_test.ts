import assert from "node:assert/strict";
import { needs } from "../support/programs.ts";
import { runtimeIn, toolSource } from "../support/runtime.ts";
import { run, scratch } from "../support/scratch.ts";

const under = (shell) => ({ policy: { preset: "yolo", sandbox: { shell } } });

/** Each prints "yes" in bash. */
const BASH_ONLY = [
  "source ./vars.sh && [[ $PET == c* ]] && echo yes",
  "if [[ a == a ]]; then echo yes; fi",
  "pets=(no yes); echo ${pets[1]}",
  "cat <(echo yes)",
  "set -o pipefail; echo yes",
  "v=yxs; echo ${v/x/e}",
  "cat <<< yes",
];

Deno.test("bash's syntax works under program: bash, and gets a hint under sh", needs("bash", "dash"), async () => {
  await using s = scratch({ "vars.sh": "PET=cat" });
  await using bash = await runtimeIn(s, under({ program: "bash" }));
  await using sh = await runtimeIn(s, under({}));
  const isShBash = (await run("sh", ["-c", "echo $BASH_VERSION"])).stdout.trim() !== "";
  for (const command of BASH_ONLY) {
    assert.deepEqual(await bash.ok("run_shell", { command }), { status: 0, stdout: "yes\n", stderr: "" });
    if (isShBash) continue;
    const { hint } = await sh.ok("run_shell", { command });
    assert.match(hint, /sandbox\.shell\.program/, command);
    assert.doesNotMatch(hint, /sandbox may be/, command);
  }
  assert.equal((await sh.ok("run_shell", { command: "echo a (b)" })).hint, undefined);
});

Deno.test("templates and runShell get the shell and the variables, and Deno gets neither", needs("bash"), async () => {
  await using s = scratch();
  const command = '[[ -n {text} ]] && printf "%s|%s" {text} "$GREETING"';
  s.tool("say.json", JSON.stringify({ kind: "shell", command, params: [{ name: "text" }] }));
  const execute = `async () => [
    (await runShell("echo $0 $GREETING")).stdout,
    new TextDecoder().decode(new Deno.Command("sh", { args: ["-c", "echo $GREETING"] }).outputSync().stdout),
  ]`;
  const fields = { classification: "DESTRUCTIVE", permissions: { run: ["sh"] } };
  s.tool("own", toolSource(fields, execute, 'import { runShell } from "toolcrib";'));
  const env = { GREETING: "it's $HOME", DENO_V8_FLAGS: "--help" };
  await using crib = await runtimeIn(s, under({ program: "bash", env }));
  const text = "a[$(touch ran)] `touch ran` {1,2} !! *";
  assert.equal((await crib.ok("say", { text })).stdout, `${text}|it's $HOME`);
  assert.equal(s.exists("ran"), false);
  assert.deepEqual(await crib.ok("own", {}), ["bash it's $HOME\n", "\n"]);
});
