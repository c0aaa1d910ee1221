import { defineTool, pathArg, type ToolContext, ToolError, z } from "toolcrib";
import { pathSummaryFields, summarizePath } from "toolcrib/files";

const TRASH = ".trash";

export default defineTool({
  description: "Delete a file, or a folder with all in it. A symbolic link's target stays.",
  classification: "DESTRUCTIVE",
  category: "vault_operations",
  preview: true,
  permissions: { host: ["vaultSettings"] },
  inputSchema: z.strictObject({ path: pathArg().describe("The file or folder") }),
  outputSchema: z.object({ path: z.string(), ...pathSummaryFields() }),
  async execute({ path }, { files, vaultSettings }) {
    const summary = await summarizePath(files, path, { followLink: false });
    const { trash } = await vaultSettings("files");
    const isForTrash = trash !== "none" && summary.type !== "symlink" && !/^(\.$|\.trash(\/|$))/i.test(path);
    const place = isForTrash && trash === "local" ? await placeInTrash(files, path, summary.type) : undefined;
    await (place ? files.move(path, place) : files.remove(path));
    const data = { path, ...summary };
    if (!isForTrash) return data;
    const notice = place ? `It is now ${JSON.stringify(place)}.` : "It is in no trash, but undo_change restores it.";
    return { success: true, data, notice };
  },
});

/** A free path in the vault's trash, unless the policy stands against one. */
async function placeInTrash(files: ToolContext["files"], path: string, type: string): Promise<string | undefined> {
  const inside = type === "directory" ? await Array.fromAsync(files.walk(path), (entry) => entry.path) : [];
  // In the trash, a file would be out of reach of the rules that keep the caller from reading it.
  if ((await files.readable([path, ...inside])).length <= inside.length) return undefined;
  const name = path.slice(path.lastIndexOf("/") + 1);
  const extension = type === "file" ? /(?<=.)\.[^.]*$/.exec(name)?.[0] ?? "" : "";
  const stem = name.slice(0, name.length - extension.length);
  try {
    for (let count = 0;; count++) {
      const place = `${TRASH}/${stem}${count > 0 ? ` ${count}` : ""}${extension}`;
      if (!await files.exists(place)) return place;
    }
  } catch (error) {
    // The trash is protected, or leads outside the vault.
    if (error instanceof ToolError && error.code === "NOT_PERMITTED") return undefined;
    throw error;
  }
}
