// Deno's TLS stalls, and can throw where nothing catches it, on a stream that is not a real socket. The proxy's
// connections are such streams, so their encrypted bytes take a detour over a loopback connection of the host to itself.
import { once } from "node:events";
import net, { type AddressInfo, type Socket } from "node:net";
import { type Duplex, Transform } from "node:stream";
import type { TLSSocket } from "node:tls";

/** TLS over `stream`, as `start` sets it up on a socket. When one of the two closes, so does the other. */
export async function tlsOver(stream: Duplex, start: (socket: Socket) => TLSSocket): Promise<TLSSocket> {
  const [near, far] = await socketPair().catch((error) => {
    stream.destroy();
    throw error;
  });
  near.once("close", () => stream.end(() => stream.destroy()));
  stream.on("error", () => {});
  try {
    const secure = start(far);
    secure.on("error", () => secure.destroy()).once("close", () => far.destroy());
    // Deno's TLS may never finish a write of no bytes, which is how HTTP ends a body that is not in chunks.
    const write = secure._write.bind(secure);
    secure._write = (bytes, encoding, done) => bytes.length > 0 ? write(bytes, encoding, done) : done();
    const input = heldWhilePaused(secure);
    stream.pipe(input).pipe(near).pipe(stream, { end: false });
    // What has arrived is still delivered, and what is written from now on is dropped.
    const hangUp = () => {
      input.end();
      near.unpipe(stream).resume();
    };
    if (stream.destroyed) hangUp();
    else stream.once("close", hangUp);
    return secure;
  } catch (error) {
    far.destroy();
    near.destroy();
    throw error;
  }
}

/** Deno's TLS goes on reading while it is paused, and keeps all of that in memory. So its input is held back. */
function heldWhilePaused(secure: TLSSocket): Transform {
  return new Transform({
    transform(bytes, _, done) {
      if (secure.isPaused()) secure.once("resume", () => done(null, bytes));
      else done(null, bytes);
    },
  });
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
