import { defineTool, z } from "toolcrib";

export default defineTool({
  description: "Report progress three times.",
  classification: "READ",
  inputSchema: z.object({}),
  async execute(_args, ctx) {
    for (const done of [0, 50, 100]) {
      ctx.progress(done, 100);
      await new Promise((resolve) => setTimeout(resolve, 50));
    }
    return "Done.";
  },
});
