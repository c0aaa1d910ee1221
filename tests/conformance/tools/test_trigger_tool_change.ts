import { defineTool, z } from "toolcrib";

export default defineTool({
  description: "Leave a file that makes the runner remove a tool, since no tool may write in a tool folder.",
  classification: "WRITE",
  inputSchema: z.object({}),
  async execute(_args, ctx) {
    await ctx.files.writeText(`${crypto.randomUUID()}.trigger`, "");
    return "Asked.";
  },
});
