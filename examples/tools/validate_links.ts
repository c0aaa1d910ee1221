// Reading a whole vault, with progress.
import { defineTool, z } from "toolcrib";
import { Vault } from "toolcrib/notes";

export default defineTool({
  description: "Find the links that reach no file, grouped by the note that holds them.",
  classification: "READ",
  vault: true,
  inputSchema: z.strictObject({}),
  outputSchema: z.object({
    checked: z.number(),
    broken: z.record(z.string(), z.array(z.object({ line: z.number(), link: z.string() }))),
  }),
  async execute(_args, { files, progress }) {
    const vault = await Vault.open(files);
    const broken: Record<string, { line: number; link: string }[]> = {};
    let checked = 0;
    for (const [index, path] of vault.notes.entries()) {
      if (index % 500 === 0) progress(index, vault.notes.length);
      for (const { line, link, target } of vault.linksIn(path, await files.readText(path))) {
        checked++;
        if (target === undefined) (broken[path] ??= []).push({ line, link });
      }
    }
    return { checked, broken };
  },
});
