import { dirname } from "node:path";
import { realPathOf } from "../../../core/files/disk.ts";
import { didYouMean } from "../../../core/wording.ts";
import type { HostOptions } from "../../../host/host.ts";
import { userHome } from "../../../state/home.ts";
import { addCommand, clientNamed, CLIENTS, serverEntry } from "../../mcp/client_config.ts";
import { print, printStderr, remark } from "../../terminal/output.ts";
import { defineCommand, UsageError } from "../command.ts";

const CLIENT_NAMES = Object.keys(CLIENTS);

export const mcpCommand = defineCommand({
  summary: "Serve the tools to MCP clients, on stdin and stdout or over HTTP.",
  details: `A client may start the server in any folder, so give --workspace as an absolute path.
Without it, the server refuses to start in / or your home folder.

With --http it listens on 127.0.0.1 unless HOST says otherwise. Any address but
loopback needs "tokens" or "auth" in the policy. Port 0 takes a free port.

Clients: ${CLIENT_NAMES.join(", ")}.`,
  options: {
    http: { value: "[HOST:]PORT", help: "Serve Streamable HTTP at /mcp" },
    "allow-host": { value: "NAME", multiple: true, help: "With --http, also answer to this host name" },
    replica: { value: "NAME", help: "With --http, this server's name in the audit log" },
    advertise: { value: "HOST[:PORT]", help: "With --http, where other replicas reach this one" },
    compact: { help: "Offer two fixed tools: search_tools and call_tool" },
    "print-config": { value: "CLIENT", choices: CLIENT_NAMES, help: "Print that client's configuration, and exit" },
  },
  async run({ options, hostOptions }) {
    const { "print-config": client, http, "allow-host": hostNames, replica, advertise, compact } = options;
    if (hostOptions.workspace === undefined) checkImplicitWorkspace();
    const httpOnly = (["allow-host", "replica", "advertise"] as const).find((name) => options[name]?.length);
    if (http === undefined && httpOnly) throw new UsageError(`--${httpOnly} needs --http.`);
    if (http !== undefined) {
      if (client !== undefined) {
        throw new UsageError("--print-config is for stdio. With --http, give the client the URL.");
      }
      const { serveMcpHttp } = await import("../../mcp/http/serve.ts");
      return serveMcpHttp(hostOptions, { address: http, hostNames, replica, advertise, compact });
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
  // Open a host now, so that a wrong folder, policy or feature is reported here and not in a client's log.
  const { openHost } = await import("../../../host/host.ts");
  await using _checked = await openHost(hostOptions);
  const server = serverEntry(hostOptions, { compact });
  const text = client.render(server);
  print(text);
  remark(`Merge this into ${client.place}.`);
  const command = addCommand(client, server);
  if (command) {
    remark("Or let the client add it:");
    printStderr(`  ${command}`);
    if (client.afterAdding) remark(client.afterAdding);
  }
  const variable = client.variable?.exec(text)?.[0];
  if (variable) remark(`This client may take ${variable} for a variable. Rename that path, or use a link to it.`);
}

/** Desktop clients start servers in `/` or the home folder, which would hand a model every file by accident. */
function checkImplicitWorkspace(): void {
  const here = realPathOf(Deno.cwd()) ?? Deno.cwd();
  const home = userHome();
  const isRoot = dirname(here) === here;
  if (!isRoot && !(home && realPathOf(home) === here)) return;
  throw new UsageError(
    `No --workspace is given, and the current folder, ${JSON.stringify(here)}, is ` +
      `${isRoot ? "the root of the file system" : "your home folder"}. Give --workspace with the absolute path of a ` +
      "project. To serve this whole folder on purpose, name it with --workspace.",
  );
}
