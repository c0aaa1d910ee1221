import type { JSONRPCMessage, Transport } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { Subscriber } from "./mounted.ts";
import { createNotifyingServer, createServer, serveSubscriptions } from "./server.ts";
import type { Session } from "./session.ts";

const REPLAYED = "toolcrib-replayed-initialize";

export interface SdkConnection {
  take(message: JSONRPCMessage): void;
  close(): Promise<void>;
}

/**
 * The SDK's side of a stdio connection. If the fast path has already answered `initialize`, that request is replayed to
 * the SDK and the second reply is dropped.
 */
export async function connectSdk(
  session: Session,
  write: (message: JSONRPCMessage) => void,
  initializeRequest?: JSONRPCMessage,
): Promise<SdkConnection> {
  const started = Promise.withResolvers<void>();
  const initialized = Promise.withResolvers<void>();
  const transport: Transport = {
    start: () => Promise.resolve(started.resolve()),
    send(message) {
      if ("id" in message && message.id === REPLAYED) initialized.resolve();
      else write(message);
      return Promise.resolve();
    },
    close: () => Promise.resolve(transport.onclose?.()),
  };
  // A fast path that has answered `initialize` announces changes to the tool list itself.
  const create = initializeRequest ? createServer : createNotifyingServer;
  const subscriber = new Subscriber(session);
  const connection = serveStdio(({ era }) => {
    const server = create(session, era);
    if (era === "legacy") serveSubscriptions(server, subscriber);
    return server;
  }, { transport });
  const pass = (message: JSONRPCMessage) => transport.onmessage?.(message);
  /** The `subscriptions/listen` requests that wait for the gate, by id. A cancellation must not overtake one. */
  const starting = new Map<unknown, Promise<void>>();
  const take = (message: JSONRPCMessage) => {
    const { id, method, params } = message as { id?: unknown; method?: string; params?: { requestId?: unknown } };
    if (method === "subscriptions/listen" && session.hasServers) {
      starting.set(id, subscriber.listen(id, message).then(pass).finally(() => starting.delete(id)));
      return;
    }
    if (method !== "notifications/cancelled") return pass(message);
    subscriber.end(params?.requestId);
    const pending = starting.get(params?.requestId);
    if (pending) pending.then(() => pass(message));
    else pass(message);
  };
  await started.promise;
  if (initializeRequest) {
    take({ ...initializeRequest, id: REPLAYED });
    await initialized.promise;
    take({ jsonrpc: "2.0", method: "notifications/initialized" });
  }
  const close = () => {
    subscriber[Symbol.dispose]();
    return connection.close();
  };
  return { take, close };
}
