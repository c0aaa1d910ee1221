import { defineTool, z } from "toolcrib";

export default defineTool({
  description:
    "Run TypeScript that calls the other tools as `await tools.NAME(args)`, to loop, filter or combine them in " +
    "one step. A call gives the tool's data or throws. The script has no files or network of its own; `return` its result.",
  classification: "READ",
  permissions: { host: ["script"] },
  inputSchema: z.strictObject({ code: z.string().min(1).describe("The script") }),
  outputSchema: z.object({ result: z.unknown(), output: z.string() }),
  execute: ({ code }, ctx) => ctx.script(code),
});
