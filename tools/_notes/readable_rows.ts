import type { ToolContext } from "toolcrib";

export const LEFT_OUT = "The result leaves out the files that the policy does not let you read.";

/** A test for the rows of a report that may be shown, and whether any of `rows` fails it. */
export async function readableRows(files: ToolContext["files"], rows: { path: string }[]) {
  const paths = [...new Set(rows.map(({ path }) => path))];
  const readable = new Set(await files.readable(paths));
  return { isShown: ({ path }: { path: string }) => readable.has(path), hidesAny: readable.size < paths.length };
}
