import { defineTool, z } from "toolcrib";

export default defineTool({
  description: "Ask one question.",
  classification: "READ",
  inputSchema: z.object({}),
  execute: async (_args, ctx) => `Hello, ${await ctx.ask("What is your name?").catch(() => "stranger")}!`,
});
