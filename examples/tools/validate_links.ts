// Reading a whole vault, with progress.
import { defineTool, z } from "toolcrib";
import { Vault } from "toolcrib/notes";
import { readableNotes } from "./_readable_notes.ts";

export default defineTool({
  description: "Find the links that reach no file, grouped by the note that holds them.",
  classification: "READ",
  vault: true,
  inputSchema: z.strictObject({}),
  outputSchema: z.object({
    checked: z.number(),
    broken: z.record(z.string(), z.array(z.object({ line: z.number(), link: z.string() }))),
    skipped: z.array(z.string()),
  }),
  async execute(_args, { files, progress }) {
    const vault = await Vault.open(files);
    const broken: Record<string, { line: number; link: string }[]> = {};
    const skipped: string[] = [];
    let checked = 0, done = 0;
    for await (const { path, text } of readableNotes(files, vault.notes, skipped)) {
      if (++done % 500 === 0) progress(done, vault.notes.length);
      for (const { line, link, target } of vault.linksIn(path, text)) {
        checked++;
        if (target === undefined) (broken[path] ??= []).push({ line, link });
      }
    }
    return { checked, broken, skipped };
  },
});
