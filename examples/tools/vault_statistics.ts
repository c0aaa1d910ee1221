// What `parseNote` finds in a note.
import { defineTool, z } from "toolcrib";
import { foldTag, parseNote, Vault } from "toolcrib/notes";
import { readableNotes } from "./_readable_notes.ts";

export default defineTool({
  description: "Count the vault's notes, attachments, words and links, and give its most used tags.",
  classification: "READ",
  vault: true,
  inputSchema: z.strictObject({ top: z.int().min(1).default(10).describe("How many tags to give") }),
  outputSchema: z.object({
    notes: z.number(),
    attachments: z.number(),
    words: z.number(),
    links: z.number(),
    tags: z.array(z.object({ tag: z.string(), uses: z.number() })),
    skipped: z.array(z.string()),
  }),
  async execute({ top }, { files }) {
    const vault = await Vault.open(files);
    const counts = new Map<string, number>();
    let words = 0, links = 0;
    const skipped: string[] = [];
    for await (const { text } of readableNotes(files, vault.notes, skipped)) {
      const note = parseNote(text);
      words += text.slice(note.bodyStart).match(/\S+/g)?.length ?? 0;
      links += note.links.length;
      for (const tag of note.tags.map(({ name }) => foldTag(name))) counts.set(tag, (counts.get(tag) ?? 0) + 1);
    }
    const tags = Array.from(counts, ([tag, uses]) => ({ tag, uses })).sort((a, b) => b.uses - a.uses).slice(0, top);
    const notes = vault.notes.length;
    return { notes, attachments: vault.files.length - notes, words, links, tags, skipped };
  },
});
