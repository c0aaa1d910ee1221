// toolcrib's own style, with a Standard Schema from Valibot in place of zod.
import { toStandardJsonSchema } from "npm:@valibot/to-json-schema@1.8.1";
import * as v from "npm:valibot@1.6.0";
import { defineTool } from "toolcrib";

const DAY_MS = 86_400_000;
const day = v.pipe(v.string(), v.isoDate(), v.description("A day, such as 2031-05-06"));

export default defineTool({
  description: "Count the days from one date to another.",
  classification: "READ",
  inputSchema: toStandardJsonSchema(v.strictObject({ from: day, to: day })),
  outputSchema: toStandardJsonSchema(v.object({ days: v.number() })),
  execute: ({ from, to }) => ({ days: (Date.parse(to) - Date.parse(from)) / DAY_MS }),
});
