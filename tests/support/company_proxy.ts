import { once } from "node:events";
import http from "node:http";
import net from "node:net";

/** A proxy that wants a login, and leads every name to the loopback address. `seen` has what it let through. */
export async function companyProxy(user = "ann", password = "p@ss word") {
  const seen = [];
  const sockets = new Set();
  const admits = ({ method, url, headers }) =>
    headers["proxy-authorization"] === `Basic ${btoa(`${user}:${password}`)}` && seen.push(`${method} ${url}`);
  const server = http.createServer((request, response) => {
    if (!admits(request)) return response.writeHead(407).end();
    const { port, pathname } = new URL(request.url);
    const onward = { host: "127.0.0.1", port, path: pathname, agent: false };
    http.get(onward, (reply) => reply.pipe(response.writeHead(reply.statusCode)));
  });
  server.on("connection", (socket) => sockets.add(socket));
  server.on("connect", (request, client) => {
    if (!admits(request)) return client.end("HTTP/1.1 407 Login\r\n\r\n");
    const target = net.connect(Number(request.url.split(":").at(-1)), "127.0.0.1", () => {
      client.write("HTTP/1.1 200 OK\r\n\r\n");
      client.pipe(target).pipe(client);
    });
    for (const socket of [client, target]) sockets.add(socket.on("error", () => {}));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const host = `127.0.0.1:${server.address().port}`;
  return {
    seen,
    host,
    password,
    url: `http://${user}:${encodeURIComponent(password)}@${host}`,
    async [Symbol.asyncDispose]() {
      for (const socket of sockets) socket.destroy();
      await once(server.close(), "close");
    },
  };
}
