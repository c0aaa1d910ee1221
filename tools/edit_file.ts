import { defineTool, pathArg, z } from "toolcrib";
import { lineNumbers } from "./_line_ends.ts";
import { shifted, spliced, splicesFor } from "./_splices.ts";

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
  async execute({ path, edits }, ctx) {
    const before = await ctx.files.readText(path);
    const mayShow = (await ctx.files.readable([path])).length > 0;
    let text = before, replacements = 0;
    // The first and the last offset of each changed place, in turn.
    let bounds: number[] = [];
    for (const [i, edit] of edits.entries()) {
      const label = `Nothing was changed: in ${JSON.stringify(path)}, edits[${i}].old`;
      const splices = splicesFor(text, edit, i === 0 ? label : `${label} (after the edits before it)`, mayShow);
      bounds = bounds.map((offset) => shifted(offset, splices));
      let shift = 0;
      for (const { start, end, text: put } of splices.slice(0, LISTED_PLACES)) {
        if (put !== text.slice(start, end)) bounds.push(start + shift, start + shift + Math.max(0, put.length - 1));
        shift += put.length - (end - start);
      }
      text = spliced(text, splices);
      replacements += splices.length;
    }
    const changed = text !== before;
    if (changed) await ctx.files.write(path, text);
    if (!mayShow) return { path, changed };
    const lines = changed ? ranges(lineNumbers(text, bounds.map((at) => Math.min(at, text.length - 1)))) : [];
    return { path, changed, replacements, lines, hash: await ctx.files.hash(path) };
  },
});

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
