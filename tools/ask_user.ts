import { defineTool, z } from "toolcrib";

export default defineTool({
  description: "Ask the user and wait for the answer. Never ask for passwords or keys.",
  classification: "READ",
  category: "read_only",
  annotations: { idempotent: false },
  inputSchema: z.strictObject({
    question: z.string().min(1).max(2000).describe("Plain text"),
    options: z.array(z.string().min(1).max(200)).max(20).optional().describe(
      "Answers to choose from. Default: free text",
    ),
  }),
  outputSchema: z.object({ answer: z.string() }),
  async execute({ question, options }, ctx) {
    return { answer: await ctx.ask(question, options?.length ? [...new Set(options)] : undefined) };
  },
});
