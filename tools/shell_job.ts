import { defineTool, ToolError, z } from "toolcrib";

export default defineTool({
  description: "Follow a job of run_shell. output gives a page of it; wait (up to 30 s) and stop give " +
    "the last page.",
  classification: "READ",
  permissions: { host: ["jobs"] },
  inputSchema: z.strictObject({
    action: z.enum(["list", "output", "wait", "stop"]),
    job: z.string().optional(),
    offset: z.int().min(0).optional().describe("An earlier nextOffset"),
  }),
  outputSchema: z.looseObject({
    jobs: z.array(z.looseObject({ job: z.string(), state: z.string() })),
    state: z.enum(["running", "ended", "stopped", "failed"]),
    output: z.string(),
    nextOffset: z.number(),
  }).partial(),
  async execute({ action, job, offset }, { jobs }) {
    if (action === "list") return { jobs: await jobs.list() };
    if (job === undefined) throw new ToolError(`${action} needs a job. The action list names them.`, "INVALID_INPUT");
    const page = await jobs[action](job, offset);
    const lost = page.offset - (offset ?? (action === "output" ? 0 : page.offset));
    if (lost <= 0) return page;
    return { success: true, data: page, notice: `The ${lost} characters before this page are no longer kept.` };
  },
});
