import { defineTool, joinNotices, Pager, pagingArgs, pathArg, type SkippedFile, skippedFiles, z } from "toolcrib";
import { findScope, readNoteText, requireWholeNote, type Task, tasksIn, Vault } from "toolcrib/notes";

const TASK_ROW = z.object({
  path: z.string(),
  line: z.number(),
  text: z.string().describe("The start of a very long one"),
  done: z.boolean(),
  mark: z.string().optional().describe("What is in the box, unless that is a space or x"),
});

const FILES_PER_REPORT = 500;
const LONGEST_TEXT = 1000;

export default defineTool({
  description: "List the tasks in notes.",
  classification: "READ",
  category: "read_only",
  vault: true,
  limits: { timeoutMs: 180_000 },
  inputSchema: z.strictObject({
    path: pathArg().optional().describe("A note or folder"),
    status: z.enum(["open", "done", "all"]).optional().describe("Default: all"),
    ...pagingArgs(),
  }),
  outputSchema: z.object({
    tasks: z.array(TASK_ROW),
    total: z.number(),
    nextOffset: z.number().optional(),
    skipped: skippedFiles().optional(),
  }),
  async execute({ path: given = ".", status = "all", ...paging }, { files, progress }) {
    requireWholeNote(given);
    const scope = await findScope(files, given);
    const isFolder = (await files.stat(scope)).type === "directory";
    const inScope = (path: string) => scope === "." || path.startsWith(`${scope}/`);
    const notes = isFolder ? (await Vault.open(files)).notes.filter(inScope) : [scope];

    const found = new Map<string, Task[]>();
    const faulty: SkippedFile[] = [];
    for (const [index, path] of notes.entries()) {
      if (index > 0 && index % FILES_PER_REPORT === 0) progress(index, notes.length);
      try {
        const tasks = tasksIn(await readNoteText(files, path))
          .filter(({ done }) => status === "all" || done === (status === "done"));
        // A slice of a string keeps the whole of it in memory, and a clone does not.
        if (tasks.length > 0) found.set(path, structuredClone(tasks));
      } catch (error) {
        if (!isFolder) throw error;
        faulty.push({ path, reason: error instanceof Error ? error.message : String(error) });
      }
    }

    // The policy has judged a note that the call names, but not each note of a folder.
    const reported = [...found.keys(), ...faulty.map(({ path }) => path)];
    const readable = new Set(isFolder ? await files.readable(reported) : reported);
    const pager = new Pager<z.infer<typeof TASK_ROW>>(paging);
    for (const [path, tasks] of found) {
      if (readable.has(path)) tasks.forEach((task) => pager.add(() => rowOf(path, task)));
    }
    const { items: tasks, notice, ...page } = pager.page();
    const skipped = faulty.filter(({ path }) => readable.has(path));
    return {
      success: true,
      data: { tasks, ...page, skipped: skipped.length > 0 ? skipped : undefined },
      notice: joinNotices(
        notice,
        skipped.length > 0 && "The notes in `skipped` could not be read.",
        readable.size < reported.length && "The result leaves out notes that the policy does not let you read unasked.",
      ),
    };
  },
});

function rowOf(path: string, { line, text, done, mark }: Task): z.infer<typeof TASK_ROW> {
  const shown = text.slice(0, LONGEST_TEXT).toWellFormed();
  return { path, line, text: shown, done, mark: done && mark !== "x" ? mark : undefined };
}
