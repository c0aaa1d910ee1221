import { defineTool, z } from "toolcrib";

export default defineTool({
  description: "Log a message.",
  classification: "READ",
  inputSchema: z.object({}),
  execute(_args, ctx) {
    ctx.log("Only for a client that names a log level.");
    return "Logged.";
  },
});
