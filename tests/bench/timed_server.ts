import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport, type StdioServerParameters } from "@modelcontextprotocol/sdk/client/stdio.js";
import { ListToolsResultSchema } from "@modelcontextprotocol/sdk/types.js";

export type Call = [tool: string, args: Record<string, unknown>];

const PATIENCE = { timeout: 600_000 };

/** Starts an MCP server over stdio, and lists its tools as a host would. */
export async function startServer(server: StdioServerParameters) {
  const client = new Client({ name: "bench", version: "0" });
  const transport = new StdioClientTransport({ ...server, stderr: "ignore" });
  const began = performance.now();
  await client.connect(transport);
  // `listTools` also compiles each output schema, which is the client's time and not the server's.
  const { tools } = await client.request({ method: "tools/list" }, ListToolsResultSchema, PATIENCE);
  const startMs = performance.now() - began;
  const list = async () => (await client.listTools(undefined, PATIENCE)).tools;
  await list();
  return {
    pid: transport.pid!,
    began,
    startMs,
    tools,
    list,
    /** What the last call gave. */
    data: undefined as unknown,
    /** The milliseconds that a call takes. It throws if the call fails, or if its text lacks `expected`. */
    async call([name, args]: Call, expected = ""): Promise<number> {
      const began = performance.now();
      const { isError, content, structuredContent } = await client.callTool(
        { name, arguments: args },
        undefined,
        PATIENCE,
      );
      const ms = performance.now() - began;
      const text = JSON.stringify(content);
      if (isError || !text.includes(expected)) throw new Error(`${name} failed: ${text.slice(0, 400)}`);
      this.data = structuredContent;
      return ms;
    },
    [Symbol.asyncDispose]: () => client.close(),
  };
}

export type TimedServer = Awaited<ReturnType<typeof startServer>>;

export async function serving<T>(server: StdioServerParameters, work: (server: TimedServer) => T): Promise<Awaited<T>> {
  await using running = await startServer(server);
  return await work(running);
}

export async function timesOf(server: TimedServer, calls: Call[], expected?: string): Promise<number[]> {
  const times = [];
  for (const call of calls) times.push(await server.call(call, expected));
  return times;
}
