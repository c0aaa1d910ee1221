// Editing by splicing: only the bytes of each link's path change.
import { defineTool, pathArg, z } from "toolcrib";
import { findNote, type Link, parseNote, splice, Vault } from "toolcrib/notes";
import { readableNotes } from "./_readable_notes.ts";

export default defineTool({
  description: "Point the links in notes from one note to another, as after merging them. Moves nothing.",
  classification: "WRITE",
  vault: true,
  preview: true,
  inputSchema: z.strictObject({
    from: pathArg().describe("The note that the links reach now"),
    to: pathArg().describe("The note that they should reach"),
  }),
  outputSchema: z.object({ updated: z.array(z.string()), skipped: z.array(z.string()) }),
  async execute(args, { files }) {
    const [from, to] = [await findNote(files, args.from), await findNote(files, args.to)];
    const vault = await Vault.open(files);
    const updated: string[] = [];
    const skipped: string[] = [];
    for await (const { path, text } of readableNotes(files, vault.notes, skipped)) {
      const links = parseNote(text).links.filter((link) => link.path && vault.resolve(link.path, path) === from);
      if (links.length === 0) continue;
      await files.write(path, splice(text, links.map((link) => ({ ...link.pathSpan, text: spelled(to, link) }))));
      updated.push(path);
    }
    return { updated, skipped };
  },
});

function spelled(path: string, { kind, yamlQuote }: Link): string {
  const text = kind === "wiki"
    ? path.replace(/\.md$/, "")
    : encodeURI(path).replaceAll("(", "%28").replaceAll(")", "%29");
  if (yamlQuote === "'") return text.replaceAll("'", "''");
  return yamlQuote === '"' ? text.replaceAll('"', '\\"') : text;
}
