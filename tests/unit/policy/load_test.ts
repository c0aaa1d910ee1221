import assert from "node:assert/strict";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { effectivePermission } from "../../../runtime/policy/decide.ts";
import { unknownToolWarnings } from "../../../runtime/policy/findings.ts";
import { loadPolicy } from "../../../runtime/policy/load.ts";
import { isPresetName } from "../../../runtime/policy/policy.ts";
import { load, policyFolder, tool } from "./policy_files.ts";

const OWN = `preset: read_only
tools: { run_shell: DENY, write_file: APPROVE }
protect: [diary/**]
secrets: { t: [TOKEN] }
features: { ops: { overrides: { run_shell: ASK_USER } } }
`;

Deno.test("the named policy comes first, then the workspace's, the user's and cautious", async () => {
  using folder = policyFolder();
  const [named, workspaceFile, userFile] = ["n.yaml", "w.yaml", "u.yaml"].map((name) => folder.write(name, ""));
  const chosen = async (sources) => {
    const { label, files } = await loadPolicy(sources);
    return [label, files];
  };
  assert.deepEqual(await chosen({ named, workspaceFile, userFile }), [named, [named, userFile]]);
  assert.deepEqual(await chosen({ named: "Read-Only", workspaceFile, userFile }), ["read_only", [userFile]]);
  assert.deepEqual(await chosen({ named: {}, workspaceFile }), ["the policy object", []]);
  assert.deepEqual(await chosen({ workspaceFile, userFile }), [workspaceFile, [workspaceFile, userFile]]);
  assert.deepEqual(await chosen({ userFile }), [userFile, [userFile]]);
  assert.deepEqual(await chosen({}), ["cautious", []]);
});

Deno.test("the user's own DENY entries and protect list outlast any other policy, and nothing else does", async () => {
  using folder = policyFolder();
  const userFile = folder.write("own.yaml", OWN);
  const lifting = {
    tools: { run_shell: "APPROVE" },
    features: { f: { preset: "yolo", overrides: { RUN_SHELL: "APPROVE" } } },
    unprotect: ["diary/**"],
  };
  const workspaceFile = folder.write("w.json", JSON.stringify(lifting));
  for (const sources of [{ named: "edit_mode" }, { named: lifting }, { named: workspaceFile }, { workspaceFile }]) {
    const policy = await loadPolicy({ ...sources, userFile });
    for (const feature of [undefined, ...policy.features.keys()]) {
      const { permission, reason } = effectivePermission(policy, tool("run_shell", "DESTRUCTIVE"), feature);
      assert.deepEqual([permission, reason], ["DENY", "tools.run_shell is DENY in the user's own policy (own.yaml:2)"]);
    }
    assert.deepEqual(policy.pinnedProtect, ["diary/**"]);
    assert.equal(effectivePermission(policy, tool("write_file", "EXTERNAL")).permission, "ASK_USER");
    assert.deepEqual(policy.secrets, {});
  }
});

Deno.test("the user's own policy pins nothing against itself, by whatever path it is named", async () => {
  using folder = policyFolder();
  const userFile = folder.write("own.yaml", OWN);
  for (const named of [undefined, userFile, `${folder.path}/./own.yaml`]) {
    const policy = await loadPolicy({ named, userFile });
    assert.equal(effectivePermission(policy, tool("run_shell", "DESTRUCTIVE"), "ops").permission, "ASK_USER");
    assert.deepEqual([policy.protect, policy.pinnedProtect], [["diary/**"], []]);
  }
});

Deno.test("a broken policy of the user's stops the load even when another is in force", async () => {
  using folder = policyFolder();
  const userFile = folder.write("own.yaml", "tools: { run_shell: DENI }");
  await assert.rejects(loadPolicy({ named: "yolo", userFile }), { name: "ConfigError", message: /own\.yaml:1: / });
});

Deno.test("a missing file or a folder is refused, with the preset that may have been meant", async () => {
  using folder = policyFolder();
  await assert.rejects(loadPolicy({ named: join(folder.path, "cautios") }), /no such .* Did you mean "cautious"\?/);
  await assert.rejects(loadPolicy({ named: folder.path }), { name: "ConfigError" });
});

Deno.test("preset names are known in any spelling, and paths are not", () => {
  for (const name of ["yolo", "READ_ONLY", "edit-mode", "readOnly"]) assert.ok(isPresetName(name), name);
  for (const name of ["custom", "./yolo", "yolo.json", "constructor", ""]) assert.ok(!isPresetName(name), name);
});

Deno.test("a policy object is checked like a file, and is copied", async () => {
  const named = { preset: undefined, config: { t: { list: [1] } } };
  const policy = await loadPolicy({ named });
  named.config.t.list.push(2);
  assert.deepEqual(policy.config, { t: { list: [1] } });

  const cycle = {};
  cycle.self = cycle;
  const cases = [
    [{ tool: {} }, /^the policy object: Unknown key "tool"\. Did you mean "tools"\?/],
    [{ tools: new Map([["a", "DENY"]]) }, /tools is not JSON data/],
    [{ tools: { a: "DENY", A: "APPROVE" } }, /tools\.A is given twice, first as "a"/],
    [{ protect: [undefined] }, /protect\[0\] is not JSON data/],
    [{ config: { t: { n: NaN } } }, /config\.t\.n/],
    [{ config: { t: cycle } }, /contains itself/],
    [JSON.parse('{"config":{"t":{"__proto__":{}}}}'), /__proto__/],
  ];
  for (const [named, message] of cases) await assert.rejects(loadPolicy({ named }), { name: "ConfigError", message });
});

Deno.test("a setting for a tool that does not exist gets a warning with its line", async () => {
  const policy = await load("tools:\n  Read_File: ask\n  run_shel: deny\nsecrets: { nothing: [A] }");
  const warnings = unknownToolWarnings(policy, ["read_file", "run_shell"]);
  assert.equal(warnings.length, 2);
  assert.match(warnings[0], /p\.yaml:3: No tool is named "run_shel".* Did you mean "run_shell"\?$/);
  assert.match(warnings[1], /p\.yaml:4: No tool is named "nothing"/);
});

Deno.test("the YAML parser is loaded only when a file is read", async () => {
  using folder = policyFolder();
  const script = folder.write(
    "probe.ts",
    `import { createRequire } from "node:module";
    import { loadPolicy } from "${new URL("../../../runtime/policy/load.ts", import.meta.url)}";
    for (const named of [undefined, { preset: "yolo" }, Deno.args[0]]) {
      await loadPolicy({ named });
      console.log(Object.keys(createRequire(import.meta.url).cache).some((path) => path.includes("yaml")));
    }`,
  );
  const config = fileURLToPath(new URL("../../../deno.json", import.meta.url));
  const args = ["run", "-A", "--config", config, script, folder.write("p.yaml", "preset: yolo")];
  const { stdout } = await new Deno.Command(Deno.execPath(), { args, env: { NO_COLOR: "1" } }).output();
  assert.equal(new TextDecoder().decode(stdout), "false\nfalse\ntrue\n");
});
