// An MCP client that only writes and reads lines. The SDK's would add its own time to both sides of every ratio.
export type Call = [tool: string, args: Record<string, unknown>];

export interface Launch {
  command: string;
  args: string[];
  env?: Record<string, string>;
}

interface Result {
  tools: { name: string }[];
  isError?: boolean;
  content: unknown;
  structuredContent?: unknown;
}

/** Far less than a model takes between two calls. */
export const PAUSE_MS = 300;

const CLIENT = { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "bench", version: "0" } };

/** Starts an MCP server over stdio, and lists its tools as a host would. */
export async function startServer({ command, args, env }: Launch) {
  const began = performance.now();
  const child = new Deno.Command(command, { args, env, stdin: "piped", stdout: "piped", stderr: "null" }).spawn();
  const [input, output] = [child.stdin.getWriter(), child.stdout.getReader()];
  const [encoder, decoder] = [new TextEncoder(), new TextDecoder()];
  const lines = [""];
  let lastId = 0;
  const send = (message: object) => input.write(encoder.encode(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`));
  const nextLine = async () => {
    while (lines.length < 2) {
      const { value, done } = await output.read();
      if (done) throw new Error(`${command} ${args.join(" ")} has ended.`);
      lines.push(...(lines.pop() + decoder.decode(value, { stream: true })).split("\n"));
    }
    return lines.shift()!;
  };
  /** The clock stops when the reply's line is whole, before it is parsed. */
  const request = async (method: string, params: object) => {
    const began = performance.now();
    send({ id: ++lastId, method, params });
    while (true) {
      const line = await nextLine();
      const ms = performance.now() - began;
      const message = JSON.parse(line);
      if (message.id !== lastId || message.method) continue;
      if (message.error) throw new Error(`${method} failed: ${message.error.message}`);
      return { ms, result: message.result as Result };
    }
  };
  const list = async () => (await request("tools/list", {})).result.tools;

  await request("initialize", CLIENT);
  await send({ method: "notifications/initialized" });
  const tools = await list();
  return {
    pid: child.pid,
    began,
    startMs: performance.now() - began,
    tools,
    list,
    /** What the last call gave. */
    data: undefined as unknown,
    /** The milliseconds that a call takes. It throws if the call fails, or if its text lacks `expected`. */
    async call([name, args]: Call, expected = ""): Promise<number> {
      const { ms, result } = await request("tools/call", { name, arguments: args });
      const text = JSON.stringify(result.content);
      if (result.isError || !text.includes(expected)) throw new Error(`${name} failed: ${text.slice(0, 400)}`);
      this.data = result.structuredContent;
      return ms;
    },
    async [Symbol.asyncDispose]() {
      child.kill();
      await Promise.all([child.status, input.abort(), output.cancel()]);
    },
  };
}

export type TimedServer = Awaited<ReturnType<typeof startServer>>;

export async function serving<T>(server: Launch, work: (server: TimedServer) => T): Promise<Awaited<T>> {
  await using running = await startServer(server);
  return await work(running);
}

/** With `pauseMs`, each call follows a pause, as an agent's does. */
export async function timesOf(server: TimedServer, calls: Call[], expected?: string, pauseMs = 0): Promise<number[]> {
  const times = [];
  for (const call of calls) {
    if (pauseMs > 0) await pause(pauseMs);
    times.push(await server.call(call, expected));
  }
  return times;
}

export function pause(ms: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, ms));
}
