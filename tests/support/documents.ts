import { runtimeIn } from "./runtime.ts";
import { scratch } from "./scratch.ts";

export const TOOL = "generate_document";

/** A test of `generate_document`. `files` and `policy` are the workspace's, and the other options are those of `Deno.test`. */
export function documentTest(name, body, { files = {}, policy = undefined, ...options } = {}) {
  Deno.test(name, options, async () => {
    await using s = scratch(files);
    await using crib = await runtimeIn(s, { answer: true, policy });
    const make = (format, content, more) => crib.ok(TOOL, { format, title: "Report", content, ...more });
    await body({ s, crib, make });
  });
}
