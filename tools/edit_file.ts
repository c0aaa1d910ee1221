import { defineTool, pathArg, type ToolContext, z } from "toolcrib";
import type * as Formats from "toolcrib/formats";
import {
  encodingNotice,
  lineNumbers,
  releaseMemory,
  type Splice,
  splice,
  splicesFor,
  type TextEdit,
} from "toolcrib/text";

const LISTED_PLACES = 20;

/** Deno resolves an import of a literal name, with all its packages, when the tool starts. This one waits. */
const load = (library: string) => import(library);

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
    encoding: z.string().optional().describe("As in read_file"),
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
  async execute({ path, edits, encoding }, { files }) {
    const { notice, ...report } = await stageEdits(files, path, edits, encoding);
    releaseMemory();
    const data = report.lines ? { path, ...report, hash: await files.hash(path) } : { path, ...report };
    return { success: true, data, notice };
  },
});

/** The file's text is held only in here, and only in its latest form, since it may be a good part of the memory limit. */
async function stageEdits(files: ToolContext["files"], path: string, edits: TextEdit[], encoding?: string) {
  releaseMemory();
  let notice: string | undefined;
  let text = await files.readText(path, { encoding, onEncoding: (found) => notice = encodingNotice(found) });
  const oldLength = text.length;
  const mayShow = (await files.readable([path])).length > 0;
  let replacements = 0;
  // The first and the last offset of each changed place, in turn.
  let bounds: number[] = [];
  for (const [i, edit] of edits.entries()) {
    releaseMemory();
    const label = `${mayShow && notice ? `${notice} ` : ""}Nothing was changed: in ${
      JSON.stringify(path)
    }, edits[${i}].old`;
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
  const changed = text.length !== oldLength || !await isTextOf(files.streamText(path, { encoding }), text);
  const lines = changed ? ranges(lineNumbers(text, bounds.map((at) => Math.min(at, text.length - 1)))) : [];
  releaseMemory();
  if (changed && encoding !== undefined) {
    const { encodeLike }: typeof Formats = await load("toolcrib/formats");
    await files.write(path, await encodeLike(await files.read(path), text, encoding));
  } else if (changed) await files.write(path, text);
  return mayShow ? { changed, replacements, lines, notice } : { changed };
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

async function isTextOf(pieces: AsyncIterable<string>, text: string): Promise<boolean> {
  let at = 0;
  for await (const piece of pieces) {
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
