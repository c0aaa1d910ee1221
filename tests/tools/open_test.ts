import assert from "node:assert/strict";
import { Protection } from "../../runtime/core/files/protection.ts";
import { openerCommand } from "../../runtime/core/opener.ts";
import { targetOf } from "../../runtime/host/services/open_target.ts";
import { runtimeIn } from "../support/runtime.ts";
import { scratch } from "../support/scratch.ts";

Deno.test("the opener gets one argument, is never the workspace's, and rules see the real target", async () => {
  await using s = scratch({ "-a b.txt": "", "closed/a.txt": "" });
  const fake = (path, script) => Deno.chmodSync(s.write(path, `#!/bin/sh\n${script}\n`), 0o755);
  for (const name of ["xdg-open", "gtk-launch", "open"]) {
    fake(`../bin/${name}`, `printf '%s\\n' "$@" > '${s.root}/opened'; [ "$1" != missing ]`);
    fake(`bin/${name}`, "exit 9");
  }
  const rules = [{ tool: "open_app_or_url", when: { target: "closed/**" }, permission: "DENY" }];
  const policy = s.write("../policy.json", JSON.stringify({ version: 1, preset: "yolo", rules }));
  const env = { PATH: `${s.at("bin")}:${s.root}/bin:${Deno.env.get("PATH")}` };
  const open = (target) => s.call("open_app_or_url", { target }, ["--policy", policy], { env });
  const url = "https://a.example/?a=$(b)&c;d";
  for (const [target, kind, operand] of [[url, "url", url], ["-a b.txt", "file", s.at("-a b.txt")]]) {
    assert.deepEqual(await open(target), { success: true, data: { kind, target } });
    assert.equal(s.read("../opened"), `${operand}\n`);
  }
  assert.equal((await open("missing")).code, "NOT_FOUND");
  assert.equal((await open(`file://${s.at("closed/a.txt")}`)).code, "DENIED");
});

Deno.test("code, launchers, options and what lies outside are refused", async () => {
  const launchers = { "a.sh": "", "b.BAT": "", "c.txt": "#!/bin/sh", d: "[Desktop Entry]", "E.app/x": "", "f.md": "" };
  await using s = scratch({ ...launchers, ".env": "", "../out.txt": "", "three.js/a.md": "" });
  Deno.chmodSync(s.at("f.md"), 0o755);
  Deno.symlinkSync("a.sh", s.at("link.md"));
  Deno.symlinkSync("../out.txt", s.at("out.md"));
  const protection = new Protection({ protect: [], unprotect: [], pinned: [], hidden: [], readOnly: [], denied: [] });
  const find = (target) => targetOf(target, s.workspace, protection);
  const refused = {
    NOT_PERMITTED: [
      ...["a.sh", "b.BAT", "c.txt", "d", "E.app", "f.md", "link.md", ".env", "out.md", "../out.txt"],
      ...["JavaScript:1", "data:text/html,x", `file://${s.root}/out.txt`, "file://other/a"],
    ],
    NOT_FOUND: ["--help", "-a", "a; b", "no/such", "setup.exe", " javascript:1"],
    INVALID_INPUT: ["", "java\nscript:1", "http://", 1],
  };
  for (const [code, targets] of Object.entries(refused)) {
    for (const target of targets) assert.throws(() => find(target), { code }, String(target));
  }
  const kinds = [".", "three.js", "Text Editor", "mailto:a@b.example"].map((target) => find(target).kind);
  assert.deepEqual(kinds, ["folder", "folder", "application", "url"]);
});

Deno.test("each platform has its own command line", () => {
  const lines = (os) => ["url", "application"].map((kind) => openerCommand({ kind, operand: "x" }, os).join(" "));
  assert.deepEqual(lines("linux"), ["xdg-open x", "gtk-launch x"]);
  assert.deepEqual(lines("darwin"), ["open x", "open -a x"]);
  assert.deepEqual(lines("windows"), Array(2).fill("rundll32.exe url.dll,FileProtocolHandler x"));
});

Deno.test("the prompt says that what is opened runs outside the sandbox", async () => {
  await using s = scratch();
  await using crib = await runtimeIn(s, { answer: "no" });
  await crib.fails("DECLINED", "open_app_or_url", { target: "no/such" });
  assert.match(crib.asked[0].text, /outside the sandbox/);
});
