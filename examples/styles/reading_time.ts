// A class, as Obsidian's agent plugins write them.
import { readFile } from "node:fs/promises";

export const classification = "READ";

const WORDS_A_MINUTE = 220;

export class ReadingTimeTool {
  name = "reading_time";
  description = "Estimate how many minutes it takes to read a note.";
  parameters = {
    type: "object",
    properties: { path: { type: "string", description: "The note, with its .md" } },
    required: ["path"],
  };

  async execute({ path }: { path: string }) {
    if (!path.endsWith(".md")) return { success: false, error: `${path} is not a note. Give a .md file.` };
    const words = (await readFile(path, "utf8")).match(/\S+/g)?.length ?? 0;
    return { success: true, data: { words, minutes: Math.ceil(words / WORDS_A_MINUTE) } };
  }
}
