import { join } from "node:path";
import { infoAt } from "../../../core/files/disk.ts";
import { trustSummary } from "../../../host/admin/trust_summary.ts";
import { recoverWorkspace } from "../../../host/assemble.ts";
import { homeFolders } from "../../../state/home.ts";
import { POLICY_NAME } from "../../../workspace/live_policy.ts";
import { Trust } from "../../../workspace/trust.ts";
import { workspacesOf } from "../../../workspace/workspace.ts";
import { setUpEditor } from "../../scaffold/editor_config.ts";
import { remark } from "../../terminal/output.ts";
import { defineCommand } from "../command.ts";

const STARTER = `# toolcrib's policy for this folder. "toolcrib policy check" runs the tests below.
version: 1

# read_only, cautious (reads run, all else asks), edit_mode (writes run too) or yolo
preset: cautious

# Files that no tool may read, beside .obsidian and the usual secrets. For example: ["private/**"]
protect: []

# rules:
#   - { tool: write_file, when: { path: "drafts/**" }, permission: APPROVE }
#   - { changes: "journal/**", permission: DENY }

tests:
  - { tool: write_file, args: { path: notes.md, content: "" }, expect: ASK_USER }
`;

export default defineCommand({
  summary: "Give this folder a toolcrib.yaml and a tools/ folder that editors understand, and trust it.",
  options: {},
  async run({ hostOptions }) {
    for (const { path } of workspacesOf(hostOptions)) {
      (await recoverWorkspace(homeFolders(), path)).forEach(remark);
      const [policy, tools] = [join(path, POLICY_NAME), join(path, "tools")];
      const [hadPolicy, hadTools] = [infoAt(policy), infoAt(tools)];
      if (!hadPolicy) Deno.writeTextFileSync(policy, STARTER, { createNew: true });
      if (!hadTools) Deno.mkdirSync(tools);
      const summary = await trustSummary(path);
      new Trust(homeFolders()).add(path);
      remark(
        `${hadPolicy ? "Kept" : "Created"} ${POLICY_NAME} and ${
          hadTools ? "kept" : "created"
        } tools/ in ${path}, which is now trusted.`,
      );
      for (const line of summary) remark(`  ${line}`);
      remark(setUpEditor(tools));
    }
  },
});
