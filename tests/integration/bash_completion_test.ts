import assert from "node:assert/strict";
import { join } from "node:path";
import { PRESET_NAMES } from "../../runtime/policy/policy.ts";
import { needs } from "../support/programs.ts";
import { CHECKOUT, run, scratch } from "../support/scratch.ts";

const PAINT = `import { defineTool, z } from "toolcrib";
export default defineTool({
  description: "Paints $(touch evaluated).",
  classification: "READ",
  category: "read_only",
  inputSchema: z.object({ colour: z.enum(["red", "$(touch evaluated)", "a;b"]), "\`touch evaluated\`": z.string() }),
  execute: () => "",
});`;

/** What bash offers at the end of `line`. Like readline, it breaks the last word at `=`. */
async function offered(s, line) {
  const script = `deno=$1 cli=$2; toolcrib() { "$deno" run -A "$cli" "$@"; }
    eval "$(toolcrib completions bash)"
    COMP_LINE="toolcrib $3"; COMP_POINT=\${#COMP_LINE}
    _toolcrib toolcrib "\${3##*[ =]}"; printf '%s\\n' "\${COMPREPLY[@]}"`;
  const args = ["-c", script, "bash", Deno.execPath(), join(CHECKOUT, "cli.ts"), line];
  const { stdout, stderr } = await run("bash", args, { cwd: s.workspace, env: s.env });
  assert.equal(stderr, "");
  return stdout.split("\n").filter(Boolean);
}

Deno.test("bash completes commands, options, presets, clients and tools", needs("bash"), async () => {
  await using s = scratch({});
  await s.cli(["list"]); // On a busy machine, describing the tools takes longer than completion waits.
  for (
    const [line, words] of [
      ["app", ["approvals", "approve"]],
      ["_", []],
      ["call --dr", ["--dry-run"]],
      ["--policy ", PRESET_NAMES.toSorted()],
      ["list --policy=y", ["yolo"]],
      ["mcp --print-config cl", ["claude-code", "claude-desktop"]],
      ["policy explain read_fi", ["read_file"]],
      ["--policy read_only call write_f", []],
      ["call read_file 'open", []],
    ]
  ) assert.deepEqual(await offered(s, line), words, line);
});

Deno.test(
  "a new tool and its arguments complete, and nothing that it says reaches the shell as code",
  needs("bash"),
  async () => {
    await using s = scratch({ "tools/paint.ts": PAINT });
    s.tool("paint", PAINT);
    assert.match((await s.cli(["list"])).stdout, /paint/);
    assert.deepEqual(await offered(s, "call pai"), [], "the workspace is not trusted");
    assert.deepEqual(await offered(s, "--tools ../tools call pai"), ["paint"]);
    assert.deepEqual(await offered(s, "--tools ../tools call paint "), ["colour="]);
    assert.deepEqual(await offered(s, "--tools ../tools call paint colour="), ["red"]);
    assert.ok(!s.exists("evaluated"));
  },
);
