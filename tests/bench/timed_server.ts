import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport, type StdioServerParameters } from "@modelcontextprotocol/sdk/client/stdio.js";

export type Call = [tool: string, args: Record<string, unknown>];

export interface TimedServer extends AsyncDisposable {
  pid: number;
  /** The milliseconds that a call takes. It throws if the call fails. */
  call(call: Call): Promise<number>;
}

/** Starts an MCP server over stdio, and lists its tools as a host would. */
export async function startServer(server: StdioServerParameters): Promise<TimedServer> {
  const client = new Client({ name: "bench", version: "0" });
  const transport = new StdioClientTransport({ ...server, stderr: "ignore" });
  await client.connect(transport);
  await client.listTools();
  return {
    pid: transport.pid!,
    async call([name, args]) {
      const began = performance.now();
      const result = await client.callTool({ name, arguments: args });
      if (result.isError) throw new Error(`${name} failed: ${JSON.stringify(result.content)}`);
      return performance.now() - began;
    },
    [Symbol.asyncDispose]: () => client.close(),
  };
}

/** The highest peak resident size among a process's descendants, in MB; NaN where there is no `/proc`. */
export function peakMbBeneath(pid: number): number {
  if (Deno.build.os !== "linux") return NaN;
  const children = new Deno.Command("pgrep", { args: ["-P", String(pid)] }).outputSync().stdout;
  const peaks = (new TextDecoder().decode(children).match(/\d+/g) ?? []).flatMap((child) => [
    Number(/^VmHWM:\s*(\d+)/m.exec(Deno.readTextFileSync(`/proc/${child}/status`))?.[1] ?? 0) / 1024,
    peakMbBeneath(Number(child)),
  ]);
  return Math.max(0, ...peaks);
}
