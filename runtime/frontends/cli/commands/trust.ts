import { canonicalPath } from "../../../core/files/canonical_path.ts";
import { printableLine } from "../../../core/printable.ts";
import { displacedSettings } from "../../../host/admin/adoption.ts";
import { trustSummary } from "../../../host/admin/trust_summary.ts";
import { homeFolders } from "../../../state/home.ts";
import { Trust } from "../../../workspace/trust.ts";
import { workspacesOf } from "../../../workspace/workspace.ts";
import { print, remark } from "../../terminal/output.ts";
import { userPath } from "../../terminal/user_path.ts";
import { defineCommand } from "../command.ts";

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
        remark(`${path} is trusted: its toolcrib.yaml and ${trust.toolFolderNameOf(path)}/ count.`);
        for (const line of summary) remark(`  ${line}`);
        const displaced = await displacedSettings(path, homeFolders());
        if (displaced) remark(printableLine(displaced));
      }
    }
  },
});
