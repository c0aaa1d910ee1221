import { dirname, join } from "node:path";
import { canonicalPath } from "../../../core/files/canonical_path.ts";
import { infoAt, targetInfoAt } from "../../../core/files/disk.ts";
import { replaceText } from "../../../core/files/replace_text.ts";
import { printable, printableLine } from "../../../core/printable.ts";
import { ConfigError } from "../../../core/result.ts";
import { recoverWorkspace } from "../../../host/assemble.ts";
import { untrustedIn } from "../../../host/notices.ts";
import { type HostOptions, namedPolicyOf } from "../../../host/options.ts";
import { policyText } from "../../../policy/file_text.ts";
import { isPresetName } from "../../../policy/policy.ts";
import { installation } from "../../../sandbox/installation.ts";
import { chooseWall } from "../../../sandbox/walls/wall.ts";
import { type HomeFolders, homeFolders } from "../../../state/home.ts";
import { POLICY_NAME } from "../../../workspace/live_policy.ts";
import { Trust } from "../../../workspace/trust.ts";
import { workspacesOf } from "../../../workspace/workspace.ts";
import { askYesOrNo, canAsk } from "../../terminal/ask_yes_or_no.ts";
import { EXIT } from "../../terminal/exit_status.ts";
import { print, remark } from "../../terminal/output.ts";
import { userPath } from "../../terminal/user_path.ts";
import { defineCommand, UsageError } from "../command.ts";

export const importCommand = defineCommand({
  summary: "Add the servers of an MCP client's configuration to the policy, each confined.",
  usage: "FILE",
  details: `FILE is that of Claude Desktop, Claude Code, Cursor, VS Code, Windsurf, Gemini CLI, Codex, opencode or Zed.
The entries go into the file given with --policy, else the workspace's toolcrib.yaml, else your own, else a new one here.
They are shown first, and a terminal is asked. A secret is never copied: a variable takes its place.`,
  operands: { least: 1, most: 1 },
  completes: (given) => given.length === 0 ? "files" : [],
  options: { "dry-run": { help: "Only show the entries" }, yes: { short: "y", help: "Write without asking" } },
  async run({ operands: [source], options, hostOptions }) {
    const [{ readClientConfig }, { importServers }, { entriesAsYaml, serverNamesIn, withServers }] = await Promise.all([
      import("../../../host/import/client_config.ts"),
      import("../../../host/import/import_servers.ts"),
      import("../../../host/import/policy_edit.ts"),
    ]);
    const home = homeFolders();
    const [{ path: workspace }] = workspacesOf(hostOptions);
    const config = readClientConfig(userPath(source), workspace);
    (await recoverWorkspace(home, workspace)).forEach(remark);
    const file = policyFileOf(hostOptions, workspace, home);
    const blank = /\.jsonc?$/i.test(file) ? "" : "version: 1\n";
    const textNow = async () => infoAt(file) ? await policyText(file) : blank;

    const taken = serverNamesIn(await textNow(), file);
    const wall = await chooseWall(Deno.env.get("TOOLCRIB_WALL") || undefined);
    const imported = importServers(config, { workspace, taken, wall });
    const entries = Object.fromEntries(imported.flatMap(({ name, entry }) => entry ? [[name, entry]] : []));
    const count = Object.keys(entries).length;
    if (count > 0) print(printable(`servers:\n${entriesAsYaml(entries)}`.trimEnd()));
    for (const { name, notes } of imported) for (const note of notes) remark(printableLine(`${name}: ${note}`));
    if (count === 0) {
      remark(`Nothing was added to ${file}.`);
      return imported.every(({ name }) => taken.includes(name)) ? EXIT.done : 1;
    }
    const what = `${count} ${count === 1 ? "server" : "servers"} to ${file}`;
    if (options["dry-run"]) return remark(`Without --dry-run, this adds ${what}.`);

    // The folder is trusted as `init` would, unless that would let more run than what was just shown.
    const trust = new Trust(home);
    const needsTrust = file === join(workspace, POLICY_NAME) && !trust.has(workspace) && !namedPolicyOf(hostOptions);
    const trusts = needsTrust && !trust.wasRefused(workspace) && untrustedIn(workspace, []).length === 0;
    const question = `Add ${what}${trusts ? ", and trust that folder" : ""}?`;
    // A script that runs the import has nobody to ask.
    if (!options.yes && canAsk() && !await askYesOrNo(question)) return remark("Nothing was written.");
    if (!targetInfoAt(dirname(canonicalPath(file)))) throw new ConfigError(`The folder of ${file} does not exist.`);
    replaceText(file, withServers(await textNow(), file, entries));
    if (trusts) trust.add(workspace);
    remark(`Added ${what}. "toolcrib servers" fetches their packages, and shows what confines each.`);
    if (needsTrust) remark(trusts ? `${workspace} is now trusted.` : `That file counts once you run "toolcrib trust".`);
  },
});

/** The policy file that is in force, or would be once the workspace is trusted. */
function policyFileOf(options: HostOptions, workspace: string, home: HomeFolders): string {
  const named = namedPolicyOf(options);
  if (typeof named === "string" && (isPresetName(named) || named === installation().bakedPolicy)) {
    throw new UsageError("The policy in force is no file that can be changed. Name one with --policy FILE.");
  }
  if (typeof named === "string") return named;
  const [own, users] = [workspace, home.config].map((folder) => join(folder, POLICY_NAME));
  return !infoAt(own) && infoAt(users) ? users : own;
}
