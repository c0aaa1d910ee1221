import { didYouMean } from "../../../core/wording.ts";
import type { HostOptions } from "../../../host/host.ts";
import { clientNamed, CLIENTS } from "../../mcp/client_config_formats.ts";
import { print, remark } from "../../terminal/output.ts";
import { defineCommand, UsageError } from "../command.ts";
import { checkImplicitWorkspace } from "../implicit_workspace.ts";

const CLIENT_NAMES = Object.keys(CLIENTS);

export default defineCommand({
  summary: "Serve the tools to MCP clients, on stdin and stdout or over HTTP.",
  details: `A client may start the server in any folder, so give --workspace as an absolute path.
Without it, the server refuses to start in / or your home folder.

With --http it listens on 127.0.0.1 unless HOST says otherwise. Any address but
loopback needs "tokens" in the policy. Port 0 takes a free port.

Clients: ${CLIENT_NAMES.join(", ")}.`,
  options: {
    http: { value: "[HOST:]PORT", help: "Serve Streamable HTTP at /mcp" },
    "allow-host": { value: "NAME", multiple: true, help: "With --http, also answer to this host name" },
    compact: { help: "Offer two fixed tools: search_tools and call_tool" },
    "print-config": { value: "CLIENT", choices: CLIENT_NAMES, help: "Print that client's configuration, and exit" },
  },
  async run({ options: { "print-config": client, http, "allow-host": hostNames, compact }, hostOptions }) {
    if (hostOptions.workspace === undefined) checkImplicitWorkspace();
    if (http === undefined && hostNames?.length) throw new UsageError("--allow-host needs --http.");
    if (http !== undefined) {
      if (client !== undefined) {
        throw new UsageError("--print-config is for stdio. With --http, give the client the URL.");
      }
      const { serveMcpHttp } = await import("../../mcp/http/serve.ts");
      return serveMcpHttp(hostOptions, { address: http, hostNames, compact });
    }
    if (client !== undefined) return printConfig(client, hostOptions, compact);
    const { serveMcpStdio } = await import("../../mcp/stdio.ts");
    await serveMcpStdio({ ...hostOptions, watch: true }, { compact });
  },
});

async function printConfig(name: string, hostOptions: HostOptions, compact?: boolean): Promise<void> {
  const client = clientNamed(name);
  if (!client) {
    const advice = `${didYouMean(name, CLIENT_NAMES)} The clients are ${CLIENT_NAMES.join(", ")}.`;
    throw new UsageError(`Unknown client ${JSON.stringify(name)}.${advice}`);
  }
  // A wrong folder, policy or feature is better heard of now than in a client's log.
  await using _checked = await (await import("../../../host/host.ts")).openHost(hostOptions);
  const text = client.render((await import("../../mcp/client_config.ts")).serverEntry(hostOptions, { compact }));
  print(text);
  remark(`Merge this into ${client.place}.`);
  const variable = client.variable?.exec(text)?.[0];
  if (variable) remark(`This client may take ${variable} for a variable. Rename that path, or use a link to it.`);
}
