import { rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { canonicalPath } from "../../../core/files/canonical_path.ts";
import { infoAt, targetInfoAt } from "../../../core/files/disk.ts";
import { printableLine } from "../../../core/printable.ts";
import { authoringKit } from "../../../host/admin/tool_files.ts";
import { trustSummary } from "../../../host/admin/trust_summary.ts";
import { recoverWorkspace } from "../../../host/assemble.ts";
import { DEFAULT_PRESET, PRESET_NAMES, type PresetName, PRESETS } from "../../../policy/policy.ts";
import { homeFolders } from "../../../state/home.ts";
import { POLICY_NAME } from "../../../workspace/live_policy.ts";
import { Trust } from "../../../workspace/trust.ts";
import { workspacesOf } from "../../../workspace/workspace.ts";
import { EXIT } from "../../terminal/exit_status.ts";
import { print, remark } from "../../terminal/output.ts";
import { userPath } from "../../terminal/user_path.ts";
import { defineCommand, UsageError } from "../command.ts";

export const trustCommand = defineCommand({
  summary: "Let a workspace's own toolcrib.yaml, toolcrib.lock and tools/ count.",
  usage: "[DIR]",
  details:
    `It shows the servers, plugins, tool files and sources that would run, and what the policy approves without asking.
Trust covers the folder's later contents too, such as what a git pull brings.`,
  operands: { least: 0, most: 1 },
  completes: (given) => given.length === 0 ? "folders" : [],
  options: { revoke: { help: "Stop trusting it" }, list: { help: "List the trusted folders" } },
  async run({ operands: [folder], options, hostOptions }) {
    const trust = new Trust(homeFolders());
    if (options.list) return trust.list().forEach((path) => print(printableLine(path)));
    // Trust can be revoked even for a folder that no longer exists.
    const paths = folder && options.revoke
      ? [canonicalPath(userPath(folder))]
      : workspacesOf(folder ? { workspace: userPath(folder) } : hostOptions).map(({ path }) => path);
    for (const path of paths) {
      if (options.revoke) remark(trust.remove(path) ? `${path} is no longer trusted.` : `${path} was not trusted.`);
      else {
        const summary = await trustSummary(path);
        trust.add(path);
        remark(`${path} is trusted: its toolcrib.yaml and tools/ count.`);
        for (const line of summary) remark(`  ${line}`);
      }
    }
  },
});

/** It has no braces or quotes outside its comments, so that a formatter run over the project finds nothing to change. */
function starterPolicy(preset: PresetName): string {
  return `# toolcrib's policy for this folder. "toolcrib policy check" runs the tests below.
version: 1

# read_only, cautious (reads run, all else asks), edit_mode (writes run too),
# coding (commands are also judged by what they do) or yolo
preset: ${preset}

# Files that no tool may read, beside .obsidian and the usual secrets. For example: ["private/**"]
protect: []

# rules:
#   - { tool: write_file, when: { path: "drafts/**" }, permission: APPROVE }
#   - { changes: "journal/**", permission: DENY }

tests:
  - tool: write_file
    args:
      path: notes.md
      content: hello
    expect: ${PRESETS[preset].WRITE}
`;
}

const CODING_OFFER = "This is a git repository. The coding preset lets tools edit files and run commands that read " +
  "without asking. Where a command can be tried first, it asks only about what is destructive.";

/** The preset for a new policy. A script that runs `init` gets the default, since nobody is there to choose. */
async function choosePreset(folder: string): Promise<PresetName> {
  if (!isInRepository(folder)) return DEFAULT_PRESET;
  if (!Deno.stdin.isTerminal() || !Deno.stderr.isTerminal()) {
    remark(`${CODING_OFFER} To use it, remove ${POLICY_NAME} and run "toolcrib init --preset coding".`);
    return DEFAULT_PRESET;
  }
  const { openDialogue } = await import("../../terminal/dialogue.ts");
  using dialogue = await openDialogue(() => Deno.exit(EXIT.interrupted));
  const line = await dialogue.lines.read("Use the coding preset? [y/N] ", { question: CODING_OFFER });
  return /^\s*y(es)?\s*$/i.test(line ?? "") ? "coding" : DEFAULT_PRESET;
}

/** In a linked worktree or a submodule, `.git` is a file. */
function isInRepository(folder: string): boolean {
  const git = join(folder, ".git");
  if (targetInfoAt(git)?.isFile || targetInfoAt(join(git, "HEAD"))) return true;
  return dirname(folder) !== folder && isInRepository(dirname(folder));
}

export const initCommand = defineCommand({
  summary: "Give this folder a toolcrib.yaml and a tools/ folder that editors understand, and trust it.",
  details: "In a git repository, it offers the coding preset.",
  options: { preset: { value: "NAME", choices: PRESET_NAMES, help: "The new policy's preset (default: cautious)" } },
  async run({ options, hostOptions }) {
    const named = PRESET_NAMES.find((name) => name === options.preset);
    if (options.preset !== undefined && !named) {
      throw new UsageError(`--preset takes ${PRESET_NAMES.join(", ")}, not ${JSON.stringify(options.preset)}.`);
    }
    for (const { path } of workspacesOf(hostOptions)) {
      (await recoverWorkspace(homeFolders(), path)).forEach(remark);
      const policy = join(path, POLICY_NAME);
      const tools = join(path, "tools");
      const hadPolicy = infoAt(policy);
      const hadTools = infoAt(tools);
      if (hadPolicy && named) {
        throw new UsageError(`${policy} exists, and init does not change it. Set "preset: ${named}" in it.`);
      }
      if (!hadPolicy) {
        Deno.writeTextFileSync(policy, starterPolicy(named ?? await choosePreset(path)), { createNew: true });
      }
      if (!hadTools) Deno.mkdirSync(tools);
      const summary = await trustSummary(path);
      new Trust(homeFolders()).add(path);
      const policyStep = `${hadPolicy ? "Kept" : "Created"} ${POLICY_NAME}`;
      const toolsStep = `${hadTools ? "kept" : "created"} tools/`;
      remark(`${policyStep} and ${toolsStep} in ${path}, which is now trusted.`);
      for (const line of summary) remark(`  ${line}`);
      remark(setUpEditor(tools));
      if (!hadPolicy && isInRepository(path)) {
        remark(`Commit ${POLICY_NAME} before you branch: a switch to a branch that lacks it stops every call.`);
      }
    }
  },
});

/**
 * The import map holds paths for this machine and version, so it is separate from deno.json, which can be committed.
 */
const IMPORT_MAP = ".toolcrib-imports.json";

/** Lets Deno resolve what the tools and tests in `folder` import. Returns a message for the user. */
function setUpEditor(folder: string): string {
  const json = (value: unknown) => `${JSON.stringify(value, null, 2)}\n`;
  // Remove it first, so that the write cannot follow a symlink of that name.
  rmSync(join(folder, IMPORT_MAP), { force: true });
  Deno.writeTextFileSync(join(folder, IMPORT_MAP), json({ imports: authoringKit().imports }), { createNew: true });
  const config = ["deno.json", "deno.jsonc"].find((name) => infoAt(join(folder, name)));
  if (!config) {
    Deno.writeTextFileSync(join(folder, "deno.json"), json({ importMap: `./${IMPORT_MAP}`, lock: false }), {
      createNew: true,
    });
    const created = 'Created tools/deno.json, for editors and for "deno check" in tools/.';
    const rules = join(folder, ".gitignore");
    if (!isInRepository(folder) || infoAt(rules)) return `${created} Keep tools/${IMPORT_MAP} out of version control.`;
    Deno.writeTextFileSync(rules, `/${IMPORT_MAP}\n`, { createNew: true });
    return created;
  }
  return Deno.readTextFileSync(join(folder, config)).includes(IMPORT_MAP)
    ? `Kept tools/${config}, and brought tools/${IMPORT_MAP} up to date.`
    : `Kept tools/${config}. For an editor to resolve "toolcrib", give it the imports in tools/${IMPORT_MAP}.`;
}
