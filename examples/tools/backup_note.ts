// The smallest tool that writes.
import { defineTool, pathArg, z } from "toolcrib";
import { findNote } from "toolcrib/notes";

export default defineTool({
  description: "Copy a note into a backup folder named for the date and time.",
  classification: "WRITE",
  vault: true,
  preview: true,
  inputSchema: z.strictObject({ path: pathArg().describe("The note's path or name") }),
  outputSchema: z.object({ backup: z.string() }),
  async execute({ path }, { files }) {
    const note = await findNote(files, path);
    // Obsidian ignores a folder that starts with a dot, so the copy attracts no links. Windows allows no colons.
    const backup = `.backups/${new Date().toISOString().replaceAll(":", "-")}/${note}`;
    await files.copy(note, backup);
    return { backup };
  },
});
