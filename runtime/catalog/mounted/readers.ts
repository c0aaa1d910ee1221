// A server's resources and prompts are read by calling a tool that is never listed, so that each read passes the gate.
import type { JsonSchema } from "../../core/json.ts";
import type { ReaderKind } from "./names.ts";

const ARGUMENTS = { type: "object", additionalProperties: { type: "string" }, description: "Its arguments" };
const COMPLETE = { type: "string", description: "Suggest values for this one of the arguments, and read nothing" };

export const READERS: Record<ReaderKind, { description: string; inputSchema: JsonSchema }> = {
  resources: {
    description: "Read one of the server's resources.",
    inputSchema: {
      type: "object",
      properties: {
        uri: { type: "string", description: "The URI as the server writes it, or a template to complete" },
        subscribe: { type: "boolean", description: "Hear when it changes, and read nothing" },
        complete: COMPLETE,
        arguments: ARGUMENTS,
      },
      required: ["uri"],
      additionalProperties: false,
    },
  },
  prompts: {
    description: "Get one of the server's prompts.",
    inputSchema: {
      type: "object",
      properties: {
        name: { type: "string", description: "The name as the server writes it" },
        complete: COMPLETE,
        arguments: ARGUMENTS,
      },
      required: ["name"],
      additionalProperties: false,
    },
  },
};
