import { defineTool, pathArg, runShell, z } from "toolcrib";

const DEFAULT_MS = 300_000;
const LONGEST_MS = 600_000;

export default defineTool({
  description: "Run a shell command in the workspace, with no input. It usually has no network and sees no other " +
    "folder. Its changes can be undone. What it starts with & ends with it. shell_job has any output that was cut.",
  classification: "DESTRUCTIVE",
  permissions: { run: ["sh"] },
  limits: { timeoutMs: LONGEST_MS + 5_000 },
  background: true,
  inputSchema: z.strictObject({
    command: z.string().min(1).describe("The command line"),
    cwd: pathArg().optional().describe("The folder to start in"),
    timeoutMs: z.int().min(1).max(LONGEST_MS).optional()
      .meta({ default: DEFAULT_MS, description: "When to end it; a job has no default" }),
    background: z.boolean().optional().describe("Return a job at once, for shell_job"),
  }),
  outputSchema: z.object({
    status: z.number(),
    stdout: z.string(),
    stderr: z.string(),
    hint: z.string(),
    job: z.string(),
    // The gate fills these in.
    changed: z.array(z.string()),
    changeId: z.string(),
  }).partial(),
  execute({ command, cwd, background, timeoutMs = background ? Infinity : DEFAULT_MS }, { output }) {
    return runShell(command, { cwd, timeoutMs, output, allowPowerShell: true });
  },
});
