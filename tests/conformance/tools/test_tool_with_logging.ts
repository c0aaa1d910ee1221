import { defineTool, z } from "toolcrib";

export default defineTool({
  description: "Log three messages.",
  classification: "READ",
  inputSchema: z.object({}),
  execute(_args, ctx) {
    for (const step of ["execution started", "processing data", "execution completed"]) ctx.log(`Tool ${step}`);
    return "Logged.";
  },
});
