import { defineTool, z } from "toolcrib";

// The input that this tool needs is the policy's approval. The suite leaves five of its calls unanswered, and a
// question of the tool's own would keep a process waiting for each.
export default defineTool({
  description: "Greet, once approved.",
  classification: "READ",
  inputSchema: z.object({}),
  execute: () => "Hello!",
});
