import { defineTool, type Files, joinNotices, pathArg, skippedFiles, type ToolContext, ToolError, z } from "toolcrib";
import { findNote, Vault } from "toolcrib/notes";

const MOST_NAMED = 20;
const LEFT_OUT = "The result leaves out the files that the policy does not let you read.";

export default defineTool({
  description: "Move or rename a note, attachment or folder, and update links. Never overwrites.",
  classification: "DESTRUCTIVE",
  category: "vault_operations",
  vault: true,
  preview: true,
  permissions: { host: ["vaultSettings"] },
  limits: { timeoutMs: 180_000 },
  inputSchema: z.strictObject({
    from: pathArg().describe("A path, or a note's name"),
    to: pathArg().describe("The new path, with the name"),
  }),
  outputSchema: z.object({
    from: z.string(),
    to: z.string(),
    filesMoved: z.number(),
    linksUpdated: z.number(),
    filesUpdated: z.number(),
    updated: z.array(z.string()).describe(`The first ${MOST_NAMED}`),
    unfixed: z.array(
      z.object({ path: z.string(), line: z.number(), link: z.string(), target: z.string(), problem: z.string() }),
    ),
    skipped: skippedFiles(),
    notice: z.string().optional(),
  }),
  async execute(args, { files, progress, vaultSettings }) {
    const from = await files.exists(args.from) ? args.from : await findNote(files, args.from);
    const to = await destinationOf(files, from, args.to);
    await files.judgeAs([[args.to, to]]);
    const vault = await Vault.open(files);
    const report = await vault.move(
      files,
      { from, to },
      (done, total) => progress(done, total, "Checking links"),
    );
    // The policy's rules still know a moved file by its old path.
    const oldPath = ({ path }: { path: string }) =>
      `${path}/`.startsWith(`${to}/`) ? from + path.slice(to.length) : path;
    const reported = new Set([...report.updated, ...report.unfixed, ...report.skipped].map(oldPath));
    const readable = new Set(await files.readable([...reported]));
    const shown = <Row extends { path: string }>(rows: Row[]) => rows.filter((row) => readable.has(oldPath(row)));
    const [updated, unfixed, skipped] = [shown(report.updated), shown(report.unfixed), shown(report.skipped)];
    return {
      from,
      to,
      linksUpdated: updated.reduce((sum, { links }) => sum + links, 0),
      filesUpdated: updated.length,
      updated: updated.slice(0, MOST_NAMED).map(({ path }) => path),
      filesMoved: report.filesMoved,
      unfixed,
      skipped,
      notice: joinNotices(
        unfixed.length > 0 && "The links and queries in `unfixed` could not be updated. Edit them yourself.",
        await settingsNotice(vaultSettings, from),
        skipped.length > 0 && "The files in `skipped` could not be read, so their links were not checked.",
        readable.size < reported.size && LEFT_OUT,
      ),
    };
  },
});

/** A note stays a note, and another file keeps its extension unless it is given one. */
async function destinationOf(files: Files, from: string, to: string): Promise<string> {
  if ((await files.stat(from)).type === "directory") return to;
  const extension = from.match(/\.[^./]+$/)?.[0] ?? "";
  if ((extension.toLowerCase() === ".md" ? /\.md$/i : /\.[a-z]\w*$/i).test(to) || to.endsWith(extension)) return to;
  if (await files.exists(to) && (await files.stat(to)).type === "directory") {
    const inside = `${to === "." ? "" : `${to}/`}${from.split("/").at(-1)}`;
    throw new ToolError(
      `${JSON.stringify(to)} is a folder. Give the whole new path, such as ${JSON.stringify(inside)}.`,
      "CONFLICT",
    );
  }
  return to + extension;
}

/** No tool can change the vault's settings, so the user must hear of one that still names the old path. */
async function settingsNotice(read: ToolContext["vaultSettings"], from: string): Promise<string | undefined> {
  // Settings that cannot be read are no reason to stop a move.
  const unknown = () => undefined;
  const daily = await read("dailyNotes").catch(unknown);
  const paths = {
    "the folder for new notes": (await read("files").catch(unknown))?.newNoteFolder,
    "the folder for daily notes": daily?.folder,
    "the template for daily notes": daily?.template,
    "the template folder": (await read("templates").catch(unknown))?.folder,
  };
  const folded = (path: string) => `${path.normalize().toLowerCase().replace(/\.md$/, "")}/`;
  const stale = Object.entries(paths).filter(([, path]) => path && folded(path).startsWith(folded(from)));
  if (stale.length === 0) return undefined;
  return `Obsidian's settings still have the old path for ${stale.map(([name]) => name).join(" and ")}. Tell the user.`;
}
