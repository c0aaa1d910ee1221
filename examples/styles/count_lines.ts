// The AI SDK's style. The exported classification is the only line that toolcrib adds.
import { readFile } from "node:fs/promises";
import { tool } from "ai";
import { z } from "zod";

export const classification = "READ";

export default tool({
  description: "Count the lines of a text file that are not blank.",
  inputSchema: z.object({ path: z.string().describe("The file") }),
  async execute({ path }, { abortSignal }) {
    const text = await readFile(path, { encoding: "utf8", signal: abortSignal });
    return { lines: text.split("\n").filter((line) => line.trim() !== "").length };
  },
});
