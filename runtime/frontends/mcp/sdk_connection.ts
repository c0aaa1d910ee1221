import type { JSONRPCMessage, Transport } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { createNotifyingServer, createServer } from "./server.ts";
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
  const connection = serveStdio(({ era }) => create(session, era), { transport });
  const take = (message: JSONRPCMessage) => transport.onmessage?.(message);
  await started.promise;
  if (initializeRequest) {
    take({ ...initializeRequest, id: REPLAYED });
    await initialized.promise;
    take({ jsonrpc: "2.0", method: "notifications/initialized" });
  }
  return { take, close: () => connection.close() };
}
