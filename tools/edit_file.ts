import { defineTool, type Files, pathArg, type ToolContext, z } from "toolcrib";
import { lineNumbers, releaseMemory, type Splice, splice, splicesFor, type TextEdit } from "toolcrib/text";

const LISTED_PLACES = 20;

export default defineTool({
  description: "Replace pieces of a text file, keeping all else as it is. Edits apply in order, all or none.",
  classification: "WRITE",
  category: "vault_operations",
  preview: true,
  inputSchema: z.strictObject({
    path: pathArg().describe("The file, relative to the workspace"),
    edits: z.array(z.strictObject({
      old: z.string().describe("The exact text to replace, with enough around it to occur only once"),
      new: z.string().describe("The text to put there, taken literally"),
      replaceAll: z.boolean().optional().describe("Replace every occurrence"),
    })).min(1).max(200).describe("The replacements"),
  }),
  outputSchema: z.object({
    path: z.string(),
    changed: z.boolean(),
    replacements: z.number().optional(),
    lines: z.array(z.string()).optional().describe(
      `The changed lines of the new file, for each edit's first ${LISTED_PLACES}`,
    ),
    hash: z.string().optional(),
  }),
  async execute({ path, edits }, { files }) {
    const report = await stageEdits(files, path, edits);
    releaseMemory();
    return report.lines ? { path, ...report, hash: await files.hash(path) } : { path, ...report };
  },
});

/** The file's text is held only in here, and only in its latest form, since it may be a good part of the memory limit. */
async function stageEdits(files: ToolContext["files"], path: string, edits: TextEdit[]) {
  releaseMemory();
  let text = await files.readText(path);
  const oldLength = text.length;
  const mayShow = (await files.readable([path])).length > 0;
  let replacements = 0;
  // The first and the last offset of each changed place, in turn.
  let bounds: number[] = [];
  for (const [i, edit] of edits.entries()) {
    releaseMemory();
    const label = `Nothing was changed: in ${JSON.stringify(path)}, edits[${i}].old`;
    const splices = splicesFor(text, edit, i === 0 ? label : `${label} (after the edits before it)`, mayShow);
    bounds = bounds.map((offset) => shifted(offset, splices));
    let shift = 0;
    for (const { start, end, text: put } of splices.slice(0, LISTED_PLACES)) {
      if (put !== text.slice(start, end)) bounds.push(start + shift, start + shift + Math.max(0, put.length - 1));
      shift += put.length - (end - start);
    }
    text = splice(text, splices);
    replacements += splices.length;
  }
  const changed = text.length !== oldLength || !await isTextOf(files, path, text);
  const lines = changed ? ranges(lineNumbers(text, bounds.map((at) => Math.min(at, text.length - 1)))) : [];
  releaseMemory();
  if (changed) await files.write(path, text);
  return mayShow ? { changed, replacements, lines } : { changed };
}

/** Where `offset` is once the splices are made. */
function shifted(offset: number, splices: Splice[]): number {
  let shift = 0;
  for (const { start, end, text } of splices) {
    if (start > offset) break;
    if (end > offset) return start + shift;
    shift += text.length - (end - start);
  }
  return offset + shift;
}

async function isTextOf(files: Files, path: string, text: string): Promise<boolean> {
  let at = 0;
  for await (const piece of files.streamText(path)) {
    if (!text.startsWith(piece, at)) return false;
    at += piece.length;
  }
  return at === text.length;
}

/** Pairs of first and last lines as `"3"` and `"5-7"`, in order, with neighbours joined. */
function ranges(bounds: number[]): string[] {
  const pairs = Array.from({ length: bounds.length / 2 }, (_, i) => [bounds[2 * i], bounds[2 * i + 1]]);
  const joined: number[][] = [];
  for (const [first, last] of pairs.sort((a, b) => a[0] - b[0])) {
    const previous = joined.at(-1);
    if (previous && first <= previous[1] + 1) previous[1] = Math.max(previous[1], last);
    else joined.push([first, last]);
  }
  return joined.map(([first, last]) => first === last ? `${first}` : `${first}-${last}`);
}
