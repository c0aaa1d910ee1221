import { defineTool, z } from "toolcrib";

export default defineTool({
  description: "Put a question to the user.",
  classification: "READ",
  inputSchema: z.object({ message: z.string() }),
  execute: async ({ message }, ctx) => `User response: ${await ctx.ask(message).catch(() => "none")}`,
});
