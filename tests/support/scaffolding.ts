// What an author does first, from source and with the executable.
import assert from "node:assert/strict";
import { join } from "node:path";
import { CHECKOUT, run } from "./scratch.ts";

const example = (page, file) =>
  Deno.readTextFileSync(join(CHECKOUT, "docs", page)).split(`// ${file}\n`)[1].split("```")[0];

export const check = (cwd, args, env = {}) =>
  run(Deno.execPath(), ["check", ...args], { cwd, env: { NO_COLOR: "1", ...env } });

export async function scaffoldsTestsAndLints(s, env = {}) {
  const ok = async (...args) => {
    const { code, stdout, stderr } = await s.cli(args, { env });
    assert.equal(code, 0, stdout + stderr);
    return stdout;
  };
  await ok("init");
  for (const kind of ["ts", "shell", "http"]) await ok("new", `my_${kind}`, "--kind", kind);
  assert.match(await ok("lint"), /3 tools checked, 0 findings/);
  s.write("tools/add_note.ts", example("writing-tools.md", "tools/add_note.ts"));
  s.write("tools/add_note_test.ts", example("authoring-aids.md", "tools/add_note_test.ts"));
  assert.match(await ok("test"), /4 passed/);
}
