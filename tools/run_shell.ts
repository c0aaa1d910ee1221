import { defineTool, runShell, z } from "toolcrib";

const LONGEST_MS = 600_000;

export default defineTool({
  description: "Run a POSIX sh command in the workspace, with no input. It usually has no network and sees no other " +
    "folder. Background jobs end with it, and its changes cannot be undone.",
  classification: "DESTRUCTIVE",
  permissions: { run: ["sh"] },
  limits: { timeoutMs: LONGEST_MS + 5_000 },
  inputSchema: z.strictObject({
    command: z.string().min(1).describe("The command line"),
    timeoutMs: z.int().min(1).max(LONGEST_MS).default(15_000).describe("When to end it"),
  }),
  outputSchema: z.object({ status: z.number(), stdout: z.string(), stderr: z.string(), hint: z.string().optional() }),
  execute: ({ command, timeoutMs }) => runShell(command, { timeoutMs }),
});
