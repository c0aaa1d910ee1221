// opencode's style, with two tools in one file: `todo_add` and `todo_list`.
import { appendFile, readFile } from "node:fs/promises";
import { join } from "node:path";
import { tool } from "@opencode-ai/plugin";

export const classification = "WRITE";

export const add = tool({
  description: "Add an item to TODO.md.",
  args: { item: tool.schema.string().min(1).describe("What there is to do") },
  async execute({ item }, { directory }) {
    await appendFile(join(directory, "TODO.md"), `- [ ] ${item}\n`);
    return `Added: ${item}`;
  },
});

export const list = tool({
  description: "List the open items of TODO.md.",
  args: {},
  async execute(_args, { directory }) {
    const text = await readFile(join(directory, "TODO.md"), "utf8");
    return text.split("\n").filter((line) => line.startsWith("- [ ] ")).join("\n");
  },
});
