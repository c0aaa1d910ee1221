// A READ tool that starts a program. Behind a kernel wall git gets a read-only workspace, so it runs unasked.
import { defineTool, pathArg, ToolError, z } from "toolcrib";

const MAX_CHANGES = 200;

export default defineTool({
  description: "Summarise the git repository: its branch, its uncommitted changes and its latest commits.",
  classification: "READ",
  permissions: { run: ["git"] },
  inputSchema: z.strictObject({
    path: pathArg().default(".").describe("Only changes and commits that touch this file or folder"),
    commits: z.int().min(0).max(200).default(10).describe("The most commits to give"),
  }),
  outputSchema: z.object({
    branch: z.string().describe("With its upstream, and how far ahead or behind it is"),
    changes: z.array(z.object({ status: z.string(), path: z.string() })).describe("As in `git status --short`"),
    totalChanges: z.number(),
    commits: z.array(z.object({ id: z.string(), date: z.string(), author: z.string(), subject: z.string() })),
  }),
  async execute({ path, commits }) {
    const only = path === "." || path === "" ? [] : ["--", path];
    const [head, ...changes] = await git("status", "-z", "--porcelain", "--branch", "--no-renames", ...only);
    const branch = head.slice("## ".length);
    const format = "--format=%h%n%aI%n%an%n%s";
    const log = branch.startsWith("No commits yet") ? [] : await git("log", "-z", format, `-${commits}`, ...only);
    return {
      branch,
      changes: changes.slice(0, MAX_CHANGES).map((line) => ({ status: line.slice(0, 2), path: line.slice(3) })),
      totalChanges: changes.length,
      commits: log.map((record) => {
        const [id, date, author, subject] = record.split("\n");
        return { id, date, author, subject };
      }),
    };
  },
});

/** Gives the records that git printed. No shell is involved, so an argument is never syntax. */
async function git(...args: string[]): Promise<string[]> {
  const options = ["--no-optional-locks", "--literal-pathspecs", "-c", "log.showSignature=false"];
  const { success, stdout, stderr } = await new Deno.Command("git", { args: [...options, ...args] }).output();
  if (!success) throw new ToolError(`git ${args[0]} failed: ${new TextDecoder().decode(stderr).trim()}`);
  return new TextDecoder().decode(stdout).split("\0").filter(Boolean);
}
