import { rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { infoAt, targetInfoAt } from "../../../core/files/disk.ts";
import { printableLine } from "../../../core/printable.ts";
import { displacedSettings, sortOut, userPolicyOf } from "../../../host/admin/adoption.ts";
import { authoringKit } from "../../../host/admin/tool_files.ts";
import { trustSummary } from "../../../host/admin/trust_summary.ts";
import { recoverWorkspace } from "../../../host/assemble.ts";
import { DEFAULT_PRESET, PRESET_NAMES, type PresetName, PRESETS } from "../../../policy/policy.ts";
import { homeFolders } from "../../../state/home.ts";
import { POLICY_NAME } from "../../../workspace/live_policy.ts";
import { OWN_TOOLS, toolFolderNameIn, Trust } from "../../../workspace/trust.ts";
import { workspacesOf } from "../../../workspace/workspace.ts";
import { EXIT } from "../../terminal/exit_status.ts";
import { remark } from "../../terminal/output.ts";
import { defineCommand, UsageError } from "../command.ts";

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
  details: `In a git repository, it offers the coding preset.
If tools/ holds other things, it is left alone, and tools go in ${OWN_TOOLS}/.
If you have a policy of your own, that stays in force unless you give --preset.`,
  options: { preset: { value: "NAME", choices: PRESET_NAMES, help: "The new policy's preset (default: cautious)" } },
  async run({ options, hostOptions }) {
    const named = PRESET_NAMES.find((name) => name === options.preset);
    if (options.preset !== undefined && !named) {
      throw new UsageError(`--preset takes ${PRESET_NAMES.join(", ")}, not ${JSON.stringify(options.preset)}.`);
    }
    for (const { path } of workspacesOf(hostOptions)) await setUp(path, named);
  },
});

async function setUp(path: string, preset: PresetName | undefined): Promise<void> {
  const home = homeFolders();
  const trust = new Trust(home);
  (await recoverWorkspace(home, path)).forEach(remark);
  const policy = join(path, POLICY_NAME);
  const hadPolicy = infoAt(policy) !== undefined;
  if (hadPolicy && preset) {
    throw new UsageError(`${policy} exists, and init does not change it. Set "preset: ${preset}" in it.`);
  }
  const { name: toolsName, why } = chooseToolFolder(path, trust);
  const keptPolicy = hadPolicy || preset ? undefined : userPolicyOf(home);
  if (!hadPolicy && !keptPolicy) {
    Deno.writeTextFileSync(policy, starterPolicy(preset ?? await choosePreset(path)), { createNew: true });
  }
  const hadTools = infoAt(join(path, toolsName));
  Deno.mkdirSync(join(path, toolsName), { recursive: true });
  const summary = await trustSummary(path);
  trust.add(path);

  const policyStep = keptPolicy ? "Kept your own policy" : `${hadPolicy ? "Kept" : "Created"} ${POLICY_NAME}`;
  remark(`${policyStep} and ${hadTools ? "kept" : "created"} ${toolsName}/ in ${path}, which is now trusted.`);
  for (const line of summary) remark(`  ${line}`);
  const onPolicy = keptPolicy
    ? `${keptPolicy} still applies here. To give this folder a policy in its place, run "toolcrib init --preset NAME".`
    : await displacedSettings(path, home);
  for (const line of [why, onPolicy]) if (line) remark(printableLine(line));
  remark(setUpEditor(join(path, toolsName), toolsName));
  if (!hadPolicy && !keptPolicy && isInRepository(path)) {
    remark(`Commit ${POLICY_NAME} before you branch: a switch to a branch that lacks it stops every call.`);
  }
}

/** toolcrib loads the files of a tool folder and lets no tool change them, so it leaves a project's own tools/ alone. */
function chooseToolFolder(path: string, trust: Trust): { name: string; why?: string } {
  if ([toolFolderNameIn(path), trust.toolFolderNameOf(path)].includes(OWN_TOOLS)) return { name: OWN_TOOLS };
  const { tools, others } = sortOut(join(path, "tools"));
  const wasSetUp = trust.has(path) || infoAt(join(path, POLICY_NAME)) !== undefined;
  if (others.length === 0 || (tools.length > 0 && wasSetUp)) return { name: "tools" };
  const some = (names: string[]) => names.slice(0, 3).join(", ") + (names.length > 3 ? " and more" : "");
  const move = tools.length > 0 ? ` Move those that seem to be tools there: ${some(tools)}.` : "";
  const why = `tools/ holds other things (${some(others)}), so it is left alone, and tools go in ${OWN_TOOLS}/.`;
  return { name: OWN_TOOLS, why: why + move };
}

/**
 * The import map holds paths for this machine and version, so it is separate from deno.json, which can be committed.
 */
const IMPORT_MAP = ".toolcrib-imports.json";

/** Lets Deno resolve what the tools and tests in `folder` import. Returns a message for the user. */
function setUpEditor(folder: string, name: string): string {
  const json = (value: unknown) => `${JSON.stringify(value, null, 2)}\n`;
  // Remove it first, so that the write cannot follow a symlink of that name.
  rmSync(join(folder, IMPORT_MAP), { force: true });
  Deno.writeTextFileSync(join(folder, IMPORT_MAP), json({ imports: authoringKit().imports }), { createNew: true });
  const config = ["deno.json", "deno.jsonc"].find((file) => infoAt(join(folder, file)));
  if (!config) {
    Deno.writeTextFileSync(join(folder, "deno.json"), json({ importMap: `./${IMPORT_MAP}`, lock: false }), {
      createNew: true,
    });
    const created = `Created ${name}/deno.json, for editors and for "deno check" in ${name}/.`;
    const rules = join(folder, ".gitignore");
    if (!isInRepository(folder) || infoAt(rules)) {
      return `${created} Keep ${name}/${IMPORT_MAP} out of version control.`;
    }
    Deno.writeTextFileSync(rules, `/${IMPORT_MAP}\n`, { createNew: true });
    return created;
  }
  return Deno.readTextFileSync(join(folder, config)).includes(IMPORT_MAP)
    ? `Kept ${name}/${config}, and brought ${name}/${IMPORT_MAP} up to date.`
    : `Kept ${name}/${config}. For an editor to resolve "toolcrib", give it the imports in ${name}/${IMPORT_MAP}.`;
}
