// Deno's TLS stalls, and can throw where nothing catches it, on a stream that is not a real socket. The proxy's
// connections are such streams, so their encrypted bytes take a detour over a loopback connection of the host to itself.
import { once } from "node:events";
import net, { type AddressInfo, type Socket } from "node:net";
import type { Duplex } from "node:stream";

/** A socket that carries the bytes of `stream`. When one of them closes, so does the other. */
export async function realSocketFor(stream: Duplex): Promise<Socket> {
  const [near, far] = await socketPair().catch((error) => {
    stream.destroy();
    throw error;
  });
  const endNear = () => near.end().resume();
  near.once("close", () => stream.end(() => stream.destroy()));
  stream.on("error", () => {}).once("close", endNear);
  if (stream.destroyed) endNear();
  else stream.pipe(near).pipe(stream, { end: false });
  return far;
}

async function socketPair(): Promise<[Socket, Socket]> {
  const accepted = new Set<Socket>();
  const listener = net.createServer((socket) => accepted.add(socket.on("error", () => {})));
  try {
    await once(listener.listen(0, "127.0.0.1"), "listening");
    const far = net.connect({ host: "127.0.0.1", port: (listener.address() as AddressInfo).port });
    await once(far.on("error", () => {}), "connect");
    // Another process may connect too, while the port is open.
    const isOwn = (socket: Socket) => socket.remoteAddress === far.localAddress && socket.remotePort === far.localPort;
    while (![...accepted].some(isOwn)) await once(listener, "connection");
    const near = [...accepted].find(isOwn)!;
    accepted.delete(near);
    return [near.setNoDelay(), far.setNoDelay()];
  } finally {
    listener.close();
    for (const socket of accepted) socket.destroy();
  }
}
