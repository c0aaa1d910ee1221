import { defineTool, z } from "toolcrib";

export default defineTool({
  description: "Ask two questions in turn.",
  classification: "READ",
  inputSchema: z.object({}),
  async execute(_args, ctx) {
    const name = await ctx.ask("What is your name?").catch(() => "A stranger");
    return `${name} likes ${await ctx.ask("What is your favourite colour?").catch(() => "no colour")}.`;
  },
});
