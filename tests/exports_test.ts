// What tools can import is a promise: it is in the manual, and it stays.
import assert from "node:assert/strict";
import { join } from "node:path";
import { TOOL_LIBRARIES } from "../runtime/sandbox/installation.ts";
import { CHECKOUT } from "./support/scratch.ts";

const ENTRIES = { toolcrib: "runtime/sdk/mod.ts", ...TOOL_LIBRARIES };

/** What 75b29ed exported. */
const RELEASED = {
  toolcrib: `CallResult Content ErrorCode FileEntry FileStat Files ToolContext ToolDefinition ToolError WalkOptions
    defineTool pathArg pathGlob readBody runShell withContent z`,
  notes: `Block BodyEdit Heading Link Note Span Tag Vault editBody editTags findHeading findNote foldTag isWithinTag
    parseNote readProperties renameTag requireHeading setProperties splice tagName`,
};

const read = (path) => Deno.readTextFileSync(join(CHECKOUT, path));

/** Read from the source, since importing a library would not show its types. */
function exportsOf(library) {
  return read(ENTRIES[library]).split(/^export /m).slice(1).flatMap((statement) => {
    const [, list, name] = /^(?:type )?\{([^}]*)\}|^(?:async )?(?:function\*?|class|const|interface|type) (\w+)/
      .exec(statement) ?? assert.fail(`${library} must name each export: ${statement.split("\n")[0]}`);
    return name ?? list.match(/\w+(?=\s*(,|$))/g);
  });
}

Deno.test("the manual names every export of toolcrib and its libraries", () => {
  for (const library of Object.keys(ENTRIES)) {
    const page = library === "notes" ? "docs/notes-library.md" : "docs/tool-libraries.md";
    const text = read(page);
    const missing = exportsOf(library).filter((name) => !new RegExp(`\`(new )?${name}\\b`).test(text));
    assert.deepEqual(missing, [], `Describe these in ${page}: ${missing}`);
  }
});

Deno.test("all that an earlier release exported to tools is still exported", () => {
  for (const [library, names] of Object.entries(RELEASED)) {
    assert.deepEqual(names.split(/\s+/).filter((name) => !exportsOf(library).includes(name)), [], library);
  }
});
