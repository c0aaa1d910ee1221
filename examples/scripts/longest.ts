// Lists the longest Markdown files: toolcrib run longest.ts 5
// "toolcrib types" writes fuller declarations than these two.
declare const args: string[];
declare const tools: {
  list_directory(args: object): Promise<{ entries: { name: string }[] }>;
  word_count(args: { path: string }): Promise<{ words: number }>;
};

const { entries } = await tools.list_directory({});
const paths = entries.map(({ name }) => name).filter((name) => name.endsWith(".md"));
const counted = await Promise.all(paths.map(async (path) => ({ path, ...await tools.word_count({ path }) })));

export default counted.sort((a, b) => b.words - a.words).slice(0, Number(args[0] ?? 10));
