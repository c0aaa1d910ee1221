import { defineTool, joinNotices, pathArg, ToolError, z } from "toolcrib";
import {
  findNote,
  type Note,
  parseNote,
  readNoteText,
  readProperties,
  requireHeading,
  requireWholeNote,
  type Span,
} from "toolcrib/notes";
import { lineNumbers, readPage } from "toolcrib/text";

/** A little under the default limit on a result. */
const RESULT_BYTES = 95_000;

export default defineTool({
  description: "Read a note or a part, with its properties.",
  classification: "READ",
  category: "read_only",
  vault: true,
  inputSchema: z.strictObject({
    path: pathArg().describe("A note's path or name"),
    heading: z.string().optional().describe('Only this section; "A#B" is B under A'),
    block: z.string().optional().describe("Only this ^block"),
    outline: z.boolean().optional().describe("Only the headings"),
    offset: z.int().min(1).optional().describe("The first line"),
    column: z.int().min(1).optional().describe("Where in that line, from `next`"),
    limit: z.int().min(1).default(2000).describe("The most lines"),
  }),
  outputSchema: z.object({
    path: z.string(),
    content: z.string(),
    line: z.number().optional(),
    properties: z.record(z.string(), z.unknown()).optional(),
    next: z.object({ offset: z.number(), column: z.number().optional() }).optional(),
    hash: z.string(),
  }),
  async execute({ path: name, heading, block, outline, offset = 1, column = 1, limit }, ctx) {
    if (heading && block) throw new ToolError("Give heading or block, not both.", "INVALID_INPUT");
    requireWholeNote(name);
    const path = await findNote(ctx.files, name);
    // The hash comes first, so that it is never newer than the text.
    const hash = await ctx.files.hash(path);
    const text = await readNoteText(ctx.files, path);
    // A whole note is given without being parsed, so that it can be of any size.
    const isWhole = !heading && !block && !outline;
    const note = isWhole ? { ...readProperties(text), links: [], tags: [], headings: [], blocks: [] } : parseNote(text);
    const { start, end } = block
      ? blockOf(note, block, path)
      : heading
      ? requireHeading(note, heading, path).section
      : { start: 0, end: text.length };
    const part = outline ? outlineOf(note, { start, end }) : text.slice(start, end);
    const { text: content, next, total } = await readPage(ReadableStream.from([part]), { line: offset, column }, limit);
    if (total !== undefined && offset > Math.max(1, total)) {
      throw new ToolError(`offset ${offset} is past the end: there are ${total} lines.`, "INVALID_INPUT");
    }
    const rest = next && { offset: next.line, ...next.column > 1 && { column: next.column } };
    const error = note.propertiesError;
    const properties = error ? undefined : asJson(note.properties);
    const hasRoom = new TextEncoder().encode(JSON.stringify([content, properties])).length <= RESULT_BYTES;
    const notice = joinNotices(
      rest && `This is only a part. To read on, call again with ${JSON.stringify(rest)}.`,
      error && `${path}:${error.line}: the front matter is not valid: ${error.message}.`,
      !hasRoom && "The properties are too large to give as well. They are at the start of the note's text.",
    );
    const line = outline ? undefined : lineNumbers(text, [start])[0] + offset - 1;
    const data = { path, content, line, properties: hasRoom ? properties : undefined, next: rest, hash };
    return { success: true, data, notice };
  },
});

/** YAML also has `.inf`, `.nan`, sets and binary values. */
function asJson(properties: Note["properties"]): Note["properties"] {
  return JSON.parse(JSON.stringify(properties, (_key, value: unknown) => {
    if (value instanceof Set || value instanceof Map) return [...value];
    return typeof value === "number" && !Number.isFinite(value) ? String(value) : value;
  }));
}

function outlineOf({ headings }: Note, { start, end }: Span): string {
  return headings.filter((heading) => heading.start >= start && heading.start < end)
    .map(({ line, level, text }) => `${line}: ${"#".repeat(level)} ${text}\n`).join("");
}

function blockOf({ blocks }: Note, given: string, path: string): Span {
  const wanted = given.replace(/^#?\^/, "").toLowerCase();
  const found = blocks.find(({ id }) => id.toLowerCase() === wanted);
  if (found) return found;
  const ids = blocks.slice(0, 20).map(({ id }) => `^${id}`).join(", ");
  throw new ToolError(`${path} has no block ${JSON.stringify(given)}. It has ${ids || "none"}.`, "NOT_FOUND");
}
