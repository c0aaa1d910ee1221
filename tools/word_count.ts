import { defineTool, pathArg, z } from "toolcrib";
import { countWords } from "toolcrib/text";

export default defineTool({
  description: "Count the words in a text file, split at white space.",
  classification: "READ",
  category: "read_only",
  inputSchema: z.strictObject({ path: pathArg().describe("The file") }),
  outputSchema: z.object({ words: z.number() }),
  async execute({ path }, ctx) {
    return { words: await countWords(ctx.files.streamText(path)) };
  },
});
