import { defineTool, z } from "toolcrib";

const numbered = (stem: string) => [1, 2, 3].map((number) => `${stem}${number}`);
const plain = { type: "string", enum: numbered("option") };
const titled = numbered("value").map((value) => ({ const: value, title: `The ${value}` }));

const properties = {
  untitledSingle: plain,
  titledSingle: { type: "string", oneOf: titled },
  legacyEnum: { type: "string", enum: numbered("opt"), enumNames: numbered("Option ") },
  untitledMulti: { type: "array", items: plain },
  titledMulti: { type: "array", items: { anyOf: titled } },
};

export default defineTool({
  description: "Show a form with every kind of choice.",
  classification: "READ",
  inputSchema: z.object({}),
  async execute(_args, ctx) {
    return `Elicitation completed: ${JSON.stringify(await ctx.ask("Choose.", { type: "object", properties }))}`;
  },
});
