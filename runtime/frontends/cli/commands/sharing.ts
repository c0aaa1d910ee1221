import { join } from "node:path";
import { readLock } from "../../../catalog/sharing/lock_file.ts";
import { parseAddress } from "../../../catalog/sharing/origin.ts";
import { LOCK_NAME } from "../../../catalog/tool.ts";
import { canonicalPath } from "../../../core/files/canonical_path.ts";
import { printable, printableLine } from "../../../core/printable.ts";
import { ConfigError, messageOf, ToolError } from "../../../core/result.ts";
import { sortOut } from "../../../host/admin/adoption.ts";
import { untrustedIn } from "../../../host/notices.ts";
import type { HostOptions } from "../../../host/options.ts";
import type { Proposal } from "../../../host/sharing/sharing.ts";
import { homeFolders } from "../../../state/home.ts";
import { OWN_TOOLS, toolFolderNameIn, Trust } from "../../../workspace/trust.ts";
import { workspacesOf } from "../../../workspace/workspace.ts";
import { askYesOrNo, canAsk } from "../../terminal/ask_yes_or_no.ts";
import { EXIT, statusOfError } from "../../terminal/exit_status.ts";
import { canRedraw, print, remark, showStatus } from "../../terminal/output.ts";
import { userPath } from "../../terminal/user_path.ts";
import { defineCommand, type Options, UsageError, type Values } from "../command.ts";

const OPTIONS = {
  skip: { value: "TOOL", multiple: true, help: "Leave out one of the source's tools (repeatable)" },
  user: { help: "Use your own toolcrib.lock, which counts in every workspace" },
  "dry-run": { help: "Only show it" },
  yes: { short: "y", help: "Do it without asking, as a script must" },
} as const satisfies Options;

export const addCommand = defineCommand({
  summary: "Add tools from a file, a git repository or an npm package, and pin them in toolcrib.lock.",
  usage: "SOURCE",
  details: `SOURCE is a file or folder, a git URL with #REF or #REF:PATH if need be, or npm:NAME[@RANGE][/PATH].
It shows each tool's class and grants, and asks. Nothing of the source runs outside the sandbox.
"toolcrib remove" takes a tool or a source out again.`,
  operands: { least: 1, most: 1 },
  completes: (given) => given.length === 0 ? "files" : [],
  options: { name: { value: "NAME", help: "What to call the source (default: from its address)" }, ...OPTIONS },
  async run({ operands: [given], options, hostOptions, openHost }) {
    const address = parseAddress(given, userPath);
    const root = rootOf(options.user, hostOptions);
    await using host = await openHost();
    await using sharing = await host.sharing(root);
    showWait();
    const proposal = await sharing.add(address, options).catch(failing("Nothing was added."));

    // The folder is trusted as `init` would, unless that would let more run than what is shown here.
    const trust = new Trust(homeFolders());
    const needsTrust = !isInForce(root);
    const keepsTools = needsTrust && hasOnlyOtherTools(root);
    const untrusted = needsTrust ? untrustedIn(root, []).filter((name) => !keepsTools || name !== "tools/") : [];
    const trusts = needsTrust && !trust.wasRefused(root) && untrusted.length === 0;
    if (trusts) proposal.question += ", and trust that folder";
    const { status, isApplied } = await review(proposal, options);
    if (isApplied && trusts && keepsTools) {
      // The file carries the folder into other checkouts.
      Deno.mkdirSync(join(root, OWN_TOOLS), { recursive: true });
      Deno.writeTextFileSync(join(root, OWN_TOOLS, ".gitkeep"), "", { createNew: true });
      remark(`tools/ holds other things, so it is left alone, and your own tools go in ${OWN_TOOLS}/. Commit that.`);
    }
    if (isApplied && trusts) trust.add(root);
    if (isApplied && needsTrust) {
      remark(trusts ? `${root} is now trusted.` : `It counts once you run "toolcrib trust".`);
    }
    return status;
  },
});

export const updateCommand = defineCommand({
  summary: "Move what toolcrib.lock pins to the newest versions, after showing what changed.",
  usage: "[NAME...]",
  details: `It shows a source's changes, grants first, and asks for each source.
With no NAME it takes every source, and then pins the packages that the folder's own tools import.`,
  operands: { least: 0, most: Infinity },
  completes: () => "sources",
  options: { from: { value: "SOURCE", help: "Take the one named source from another address or ref" }, ...OPTIONS },
  async run({ operands, options, hostOptions, openHost }) {
    if ((options.from || options.skip) && operands.length !== 1) {
      throw new UsageError(`--${options.from ? "from" : "skip"} needs the name of one source.`);
    }
    const from = options.from === undefined ? undefined : parseAddress(options.from, userPath);
    const root = rootOf(options.user, hostOptions);
    await using host = await openHost();
    if (!isInForce(root) && untrustedIn(root, []).length > 0) {
      throw new ConfigError(`${root} is not trusted, so nothing is fetched for it. Run "toolcrib trust" there.`);
    }
    await using sharing = await host.sharing(root);
    const names = operands.length > 0 ? [...new Set(operands)] : sharing.sourceNames;
    const steps = names.map((name) => (): Promise<Proposal | undefined> =>
      sharing.update(name, { from, skip: options.skip }).catch(failing(`${name} was not updated.`))
    );
    if (operands.length === 0) steps.push(() => sharing.updateOwnPackages().catch(failing("No package was pinned.")));

    const statuses: number[] = [];
    for (const step of steps) {
      try {
        showWait();
        const proposal = await step();
        if (proposal) statuses.push((await review(proposal, options)).status);
      } catch (error) {
        if (!(error instanceof ToolError || error instanceof ConfigError)) throw error;
        remark(error.message);
        statuses.push(statusOfError(error));
      }
    }
    if (statuses.length === 0) remark(`There is nothing to update in ${root}: no source, and no tool with packages.`);
    return statuses.find((status) => status !== EXIT.done);
  },
});

/** The names that shell completion offers. It fetches nothing. */
export function sourceNamesFor(isUsers: boolean, hostOptions: HostOptions): string[] {
  return Object.keys(readLock(join(rootOf(isUsers, hostOptions), LOCK_NAME)).sources);
}

/** The folder of the lock file that a command is about. */
function rootOf(isUsers: boolean | undefined, hostOptions: HostOptions): string {
  return isUsers ? canonicalPath(homeFolders().config) : workspacesOf(hostOptions)[0].path;
}

/** Whether the project has a tools/ of its own, which trust would take over. */
function hasOnlyOtherTools(root: string): boolean {
  if (toolFolderNameIn(root) === OWN_TOOLS) return false;
  const { tools, others } = sortOut(join(root, "tools"));
  return tools.length === 0 && others.length > 0;
}

function isInForce(root: string): boolean {
  const home = homeFolders();
  return root === canonicalPath(home.config) || new Trust(home).has(root);
}

/** The next output replaces this line. */
function showWait(): void {
  if (canRedraw(Deno.stderr)) showStatus("Fetching... ");
}

/** Puts `outcome` before the message of an error that the user can act on. */
function failing(outcome: string): (error: unknown) => never {
  return (error) => {
    if (error instanceof ToolError || error instanceof ConfigError) error.message = `${outcome} ${messageOf(error)}`;
    throw error;
  };
}

/** Shows a proposal, and applies it after a yes. */
async function review(
  { lines, diff, question, folder, apply }: Proposal,
  options: Values<typeof OPTIONS>,
): Promise<{ status: number; isApplied?: true }> {
  const changes = (options["dry-run"] && diff?.whole?.()) || diff?.brief;
  const files = diff === undefined
    ? []
    : ["", changes ? `Files:\n${printable(changes).trimEnd()}` : "Files: no change"];
  const shown = [...lines.map(printableLine), ...files].join("\n");
  // Whoever is asked must see it, even if the output goes to a file.
  const isAsked = question !== undefined && !options.yes && !options["dry-run"] && canAsk();
  if (!isAsked || Deno.stdout.isTerminal()) print(shown);
  if (options["dry-run"]) return { status: EXIT.done };
  if (question === undefined) {
    // This changes no pin, but puts back a local copy that is missing or was changed.
    if (folder) await apply();
    return { status: EXIT.done };
  }
  const where = folder ? [printableLine(`Until you answer, you can read its files in ${folder}.`)] : [];
  const text = [...Deno.stdout.isTerminal() ? [] : [shown], "", ...where, `${printableLine(question)}?`].join("\n");
  if (!options.yes && !(isAsked && await askYesOrNo(text))) {
    remark(isAsked ? "Nothing was changed." : "Nothing was changed, since there is no terminal to ask at. Give --yes.");
    return { status: EXIT.refused };
  }
  remark(await apply());
  return { status: EXIT.done, isApplied: true };
}
