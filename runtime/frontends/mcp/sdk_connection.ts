import type { JSONRPCMessage, Transport } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { createLastingServer, createServer } from "./server.ts";
import type { Session } from "./session.ts";

const REPLAYED = "toolcrib-replayed-greeting";

export interface SdkConnection {
  take(message: JSONRPCMessage): void;
  close(): Promise<void>;
}

/** The SDK's side of a stdio connection. If the shortcut has greeted the client, the SDK is told so, and its reply dropped. */
export async function connectSdk(
  session: Session,
  write: (message: JSONRPCMessage) => void,
  greeting?: JSONRPCMessage,
): Promise<SdkConnection> {
  const [started, greeted] = [Promise.withResolvers<void>(), Promise.withResolvers<void>()];
  const transport: Transport = {
    start: () => Promise.resolve(started.resolve()),
    send: (message) => Promise.resolve("id" in message && message.id === REPLAYED ? greeted.resolve() : write(message)),
    close: () => Promise.resolve(transport.onclose?.()),
  };
  const connection = serveStdio(({ era }) => (greeting ? createServer : createLastingServer)(session, era), {
    transport,
  });
  const take = (message: JSONRPCMessage) => transport.onmessage?.(message);
  await started.promise;
  if (greeting) {
    take({ ...greeting, id: REPLAYED });
    await greeted.promise;
    take({ jsonrpc: "2.0", method: "notifications/initialized" });
  }
  return { take, close: () => connection.close() };
}
