import { defineTool, joinNotices, Pager, pagingArgs, z } from "toolcrib";
import { FileWalker, globFilter, includeIgnoredArg } from "toolcrib/files";
import { countWords, eachLine, excerpt } from "toolcrib/text";

const TODO = /\b(TODO|FIXME)\b|^[\s>]*([-*+]|\d+[.)]) \[ \]/;

const Result = z.object({
  path: z.string(),
  words: z.number().optional(),
  line: z.number().optional(),
  level: z.number().optional(),
  text: z.string().optional(),
});

export default defineTool({
  description: "For all files that match a glob: count words, find TODOs and open tasks, or list Markdown headers.",
  classification: "READ",
  category: "read_only",
  inputSchema: z.strictObject({
    pattern: z.string().min(1).max(1000).describe('A glob such as "*.md" (at any depth) or "notes/**/*.md"'),
    operation: z.enum(["count_words", "find_todos", "list_headers"]).describe("For each file"),
    includeIgnored: includeIgnoredArg(),
    ...pagingArgs(),
  }),
  outputSchema: z.object({
    results: z.array(Result),
    total: z.number(),
    files: z.number(),
    totalWords: z.number().optional(),
    nextOffset: z.number().optional(),
  }),
  async execute({ pattern, operation, includeIgnored, ...paging }, ctx) {
    const pager = new Pager<z.infer<typeof Result>>(paging);
    const walker = new FileWalker(ctx.files, includeIgnored);
    let files = 0, totalWords = 0;
    await walker.eachText(".", globFilter(pattern, ".", ctx.workspace), async (path, pieces) => {
      if (operation === "count_words") {
        const words = await countWords(pieces);
        totalWords += words;
        pager.add(() => ({ path, words }));
      } else if (operation === "find_todos") {
        await eachLine(pieces, (text, line) => {
          const column = text.search(TODO);
          if (column >= 0) pager.add(() => ({ path, line, text: excerpt(text, column).trim() }));
        });
      } else await eachHeader(pieces, (header) => pager.add(() => ({ path, ...header })));
      files++;
    });
    const { items, notice, ...counts } = pager.page();
    const data = { results: items, ...counts, files, ...operation === "count_words" && { totalWords } };
    const none = files > 0
      ? ""
      : `No text file matches ${JSON.stringify(pattern)}. Give a glob such as "notes/**/*.md".`;
    return { success: true, data, notice: joinNotices(none, notice, walker.notice) };
  },
});

/** A `---` that nothing closes within this many lines is a rule, not the start of front matter. */
const FRONT_MATTER_LINES = 1_000;

interface Header {
  line: number;
  level: number;
  text: string;
}

/** Visits the Markdown headers of a text, in both styles, but for those in front matter or a code fence. */
async function eachHeader(pieces: AsyncIterable<string>, visit: (header: Header) => void): Promise<void> {
  const read = headerReader(visit);
  let opening: string[] | undefined;
  const replayOpening = () => {
    opening?.forEach((text, index) => read(text, index + 1));
    opening = undefined;
  };
  await eachLine(pieces, (text, line) => {
    if (line === 1 && text.trimEnd() === "---") opening = [text];
    else if (!opening) read(text, line);
    else if (/^(---|\.\.\.)\s*$/.test(text)) opening = undefined;
    else if (opening.push(excerpt(text)) > FRONT_MATTER_LINES) replayOpening();
  });
  replayOpening();
}

function headerReader(visit: (header: Header) => void): (text: string, line: number) => void {
  let fence = "";
  let paragraph: { line: number; text: string } | undefined;
  let inOtherBlock = false;
  return (whole, line) => {
    const text = excerpt(whole).trimEnd();
    const above = paragraph;
    paragraph = undefined;
    if (fence) {
      if (/^\s*(`+|~+)$/.test(text) && text.trimStart().startsWith(fence)) fence = "";
      return;
    }
    fence = /^(?: {0,3}| *(?:[-*+]|\d+[.)]) +)(`{3,}(?!.*`)|~{3,})/.exec(text)?.[1] ?? "";
    const [, marks, title = ""] = /^ {0,3}(#{1,6})(?:[ \t](.*))?$/.exec(text) ?? [];
    if (marks) visit({ line, level: marks.length, text: title.replace(/(^|\s)#+$/, "").trim() });
    if (marks || fence || text === "") inOtherBlock = false;
    else if (/^ {0,3}(=+|-+)$/.test(text)) {
      if (above) visit({ line: above.line, level: text.endsWith("=") ? 1 : 2, text: above.text });
    } else if (/^\s*([>|<]|([-*+]|\d+[.)])\s)/.test(text) || (!above && /^( {4}|\t)/.test(text))) inOtherBlock = true;
    else if (!inOtherBlock) {
      paragraph = { line: above?.line ?? line, text: excerpt(`${above?.text ?? ""} ${text.trim()}`.trim()) };
    }
  };
}
