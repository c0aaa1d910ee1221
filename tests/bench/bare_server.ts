// The peer of replica_bench.ts: the official SDK's server over HTTP, with no sandbox, policy, journal or log.
import { createMcpHandler, Server } from "@modelcontextprotocol/server";
import { join } from "node:path";

const [folder] = Deno.args;

const handler = createMcpHandler(() => {
  const server = new Server({ name: "bare", version: "0" }, { capabilities: { tools: {} } });
  server.setRequestHandler("tools/call", async ({ params: { name, arguments: args = {} } }) => {
    const path = join(folder, String(args.path));
    if (name === "write_file") await Deno.writeTextFile(path, String(args.content));
    return { content: [{ type: "text", text: name === "read_file" ? await Deno.readTextFile(path) : "Written." }] };
  });
  return server;
});

Deno.serve({
  hostname: "127.0.0.1",
  port: 0,
  onListen: ({ port }) => console.log(`http://127.0.0.1:${port}/mcp`),
}, (request) => handler.fetch(request));
