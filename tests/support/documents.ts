import { runtimeIn } from "./runtime.ts";
import { scratch } from "./scratch.ts";

export const TOOL = "generate_document";

/** A test of `generate_document`. `files` are the workspace's, and the other options are those of `Deno.test`. */
export function documentTest(name, body, { files = {}, ...options } = {}) {
  Deno.test(name, options, async () => {
    await using s = scratch(files);
    await using crib = await runtimeIn(s, { answer: true });
    const make = (format, content, more) => crib.ok(TOOL, { format, title: "Report", content, ...more });
    await body({ s, crib, make });
  });
}
