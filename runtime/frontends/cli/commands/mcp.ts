import type { HostOptions } from "../../../gate/host.ts";
import { didYouMean } from "../../../shared/suggest.ts";
import { clientNamed, CLIENTS } from "../../mcp/client_config_formats.ts";
import { print, remark } from "../../terminal/output.ts";
import { defineCommand, UsageError } from "../command.ts";
import { checkImplicitWorkspace } from "../implicit_workspace.ts";

const CLIENT_NAMES = Object.keys(CLIENTS);

export default defineCommand({
  summary: "Serve the tools to an MCP client on stdin and stdout.",
  details: `A client may start the server in any folder, so give --workspace as an absolute path.
Without it, the server refuses to start in / or your home folder.

Clients: ${CLIENT_NAMES.join(", ")}.`,
  options: {
    "print-config": { value: "CLIENT", choices: CLIENT_NAMES, help: "Print that client's configuration, and exit" },
  },
  async run({ options: { "print-config": client }, hostOptions }) {
    if (hostOptions.workspace === undefined) checkImplicitWorkspace();
    if (client !== undefined) return printConfig(client, hostOptions);
    const { serveMcpStdio } = await import("../../mcp/stdio.ts");
    await serveMcpStdio({ ...hostOptions, watch: true });
  },
});

async function printConfig(name: string, hostOptions: HostOptions): Promise<void> {
  const client = clientNamed(name);
  if (!client) {
    const advice = `${didYouMean(name, CLIENT_NAMES)} The clients are ${CLIENT_NAMES.join(", ")}.`;
    throw new UsageError(`Unknown client ${JSON.stringify(name)}.${advice}`);
  }
  // A wrong folder, policy or feature is better heard of now than in a client's log.
  await using _checked = await (await import("../../../gate/host.ts")).openHost(hostOptions);
  const text = client.render((await import("../../mcp/client_config.ts")).serverEntry(hostOptions));
  print(text);
  remark(`Merge this into ${client.place}.`);
  const variable = client.variable?.exec(text)?.[0];
  if (variable) remark(`This client may take ${variable} for a variable. Rename that path, or use a link to it.`);
}
