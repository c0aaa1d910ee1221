// A tool of an MCP server: its definition, and a handler that returns an MCP result.
import { readFile } from "node:fs/promises";
import { z } from "zod";

export const classification = "READ";

export default {
  description: "Check that a file is valid JSON.",
  inputSchema: { path: z.string().describe("The file") },
  async handler({ path }: { path: string }) {
    const text = await readFile(path, "utf8");
    try {
      JSON.parse(text);
      return { content: [{ type: "text", text: `${path} is valid.` }] };
    } catch (error) {
      return { isError: true, content: [{ type: "text", text: `${path} is not valid. ${error}` }] };
    }
  },
};
