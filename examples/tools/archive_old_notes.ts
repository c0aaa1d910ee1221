// Moving many notes with their links. All of it is one change, and one undo.
import { defineTool, pathArg, z } from "toolcrib";
import { Vault } from "toolcrib/notes";

const DAY_MS = 86_400_000;

export default defineTool({
  description: "Move notes that have not changed for some days into an archive folder, and keep their links working.",
  classification: "DESTRUCTIVE",
  vault: true,
  preview: true,
  inputSchema: z.strictObject({
    days: z.int().min(1).describe("How long a note must have been unchanged"),
    archive: pathArg().default("Archive").describe("The folder. Notes keep their own folders inside it"),
  }),
  outputSchema: z.object({ archived: z.array(z.string()), needAttention: z.array(z.string()) }),
  async execute({ days, archive }, { files, progress }) {
    const vault = await Vault.open(files);
    const archived: string[] = [];
    for (const path of vault.notes) {
      const age = Date.now() - Date.parse((await files.stat(path)).modified);
      if (age > days * DAY_MS && !path.startsWith(`${archive}/`)) archived.push(path);
    }
    const moves = archived.map((from) => ({ from, to: `${archive}/${from}` }));
    const { unfixed, skipped } = await vault.move(files, moves, progress);
    return {
      archived,
      needAttention: [...unfixed.map(({ path, line }) => `${path}:${line}`), ...skipped.map(({ path }) => path)],
    };
  },
});
