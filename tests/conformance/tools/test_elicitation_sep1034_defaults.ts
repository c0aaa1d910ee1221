import { defineTool, z } from "toolcrib";

const fields = z.object({
  name: z.string().default("John Doe"),
  age: z.int().default(30),
  score: z.number().default(95.5),
  status: z.enum(["active", "inactive", "pending"]).default("active"),
  verified: z.boolean().default(true),
});

export default defineTool({
  description: "Show a form whose fields all have defaults.",
  classification: "READ",
  inputSchema: z.object({}),
  execute: async (_args, ctx) => `Elicitation completed: ${JSON.stringify(await ctx.ask("Is this right?", fields))}`,
});
