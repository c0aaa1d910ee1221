import { defineTool, pathArg, runShell, z } from "toolcrib";

const LONGEST_MS = 600_000;

export default defineTool({
  description: "Run a shell command in the workspace, with no input. It usually has no network and sees no other " +
    "folder. What it starts with & ends with it. If its output is cut, shell_job has all of it.",
  classification: "DESTRUCTIVE",
  permissions: { run: ["sh"] },
  limits: { timeoutMs: LONGEST_MS + 5_000 },
  inputSchema: z.strictObject({
    command: z.string().min(1).describe("The command line"),
    cwd: pathArg().optional().describe("The folder to start in"),
    timeoutMs: z.int().min(1).max(LONGEST_MS).default(15_000).describe("When to end it"),
  }),
  outputSchema: z.object({
    status: z.number(),
    stdout: z.string(),
    stderr: z.string(),
    hint: z.string().optional(),
    job: z.string().optional(),
  }),
  execute: ({ command, cwd, timeoutMs }, { output }) => runShell(command, { cwd, timeoutMs, output }),
});
