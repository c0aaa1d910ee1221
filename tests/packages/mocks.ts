// Loopback stand-ins for the services that the packages talk to.
import { once } from "node:events";
import { createServer } from "node:net";
import { mockServer } from "../support/runtime.ts";

const REPLIES = {
  "/graphql": { data: { item: "nut" } },
  "/chat/completions": {
    choices: [{ index: 0, message: { role: "assistant", content: "Hello" }, finish_reason: "stop" }],
  },
  "/v1/messages": { type: "message", role: "assistant", content: [{ type: "text", text: "Hello" }] },
  "/repos/a/b": { full_name: "a/b" },
  "/v1/customers": { id: "cus_1" },
};

/** Gives the replies above, echoes JSON at `/echo`, and stores what is put under `/objects/`. */
export function mockService() {
  const objects = new Map();
  return mockServer(async (request) => {
    const { pathname } = new URL(request.url);
    if (pathname === "/echo") return Response.json(await request.json());
    if (pathname in REPLIES) return Response.json(REPLIES[pathname]);
    if (!pathname.startsWith("/objects/")) return new Response(null, { status: 404 });
    const headers = { etag: '"1"' };
    if (request.method !== "PUT") return new Response(objects.get(pathname), { headers });
    objects.set(pathname, await request.bytes());
    return new Response(null, { headers, status: request.headers.has("x-ms-version") ? 201 : 200 });
  });
}

/** Knows GET and SET, and says OK to any other command. Each command must arrive in one piece. */
export async function mockRedis() {
  const values = new Map();
  const answer = (command) => {
    const [name, key, value] = command.split("\r\n").filter((_, index) => index % 2 === 1);
    if (name === "set") values.set(key, value);
    return name === "get" ? `$${values.get(key).length}\r\n${values.get(key)}\r\n` : "+OK\r\n";
  };
  const server = createServer((socket) => {
    socket.on("data", (data) => socket.write(String(data).split(/^\*\d+\r\n/m).slice(1).map(answer).join("")));
    socket.on("error", () => socket.destroy());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { port: server.address().port, [Symbol.dispose]: () => server.close() };
}
