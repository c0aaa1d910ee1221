import type { Agent } from "../../host/host.ts";
import type { Offer } from "../formats/definitions.ts";

/** The function that hands a task to an agent. A tool that is already named `delegate` keeps its name. */
export function delegateOffer(agents: Agent[], tools: Offer[], name = "delegate"): Offer {
  if (tools.some((tool) => tool.name === name)) return delegateOffer(agents, tools, `${name}_`);
  return {
    name,
    description: [
      "Hand a task to an agent and get its answer. It sees only the task, so say all that it needs. The agents:",
      ...agents.map(({ name, description }) => `- ${name}: ${description}`),
    ].join("\n"),
    inputSchema: {
      type: "object",
      properties: {
        agent: { type: "string", enum: agents.map(({ name }) => name), description: "The agent's name" },
        task: { type: "string", description: "What it is to do" },
      },
      required: ["agent", "task"],
      additionalProperties: false,
    },
  };
}
