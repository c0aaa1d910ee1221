import { join } from "node:path";
import { CHECKOUT } from "./scratch.ts";

/** Puts a copy of each of these built-in tools into the scratch folder's tools, as `my_NAME`. */
export function copyBuiltIns(s, names) {
  for (const name of names) s.tool(`my_${name}`, Deno.readTextFileSync(join(CHECKOUT, "tools", `${name}.ts`)));
}

/** A tool that returns `true` if it can use both libraries that have packages of their own. */
export const USES_BOTH_LIBRARIES = `
  import { renderDocument } from "toolcrib/documents";
  import { htmlToMarkdown } from "toolcrib/web";
  export default {
    description: "For a test.",
    classification: "READ",
    async execute() {
      const { markdown } = await htmlToMarkdown("<h1>A</h1><h1>B</h1>", "https://a.example");
      return (await renderDocument("pptx", "Title", markdown)).pages === 3;
    },
  };`;
