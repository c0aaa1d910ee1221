import assert from "node:assert/strict";
import { needs } from "./programs.ts";
import { scratch } from "./scratch.ts";

export const NEEDS_VALKEY = needs("valkey-server");
export const VALKEY_PASSWORD = "store-pa55word/of+the:test";

/**
 * A Valkey server of the test's own, on loopback and with a password. It saves only when told to, so `restart` brings
 * back the data of the last `save`. `argsFor(port)` gives more arguments for the server.
 */
export async function valkey(argsFor = (_port) => []) {
  const folder = Deno.makeTempDirSync({ prefix: "toolcrib-valkey-" });
  let port, server;
  const start = async () => {
    const settings = { port, bind: "127.0.0.1", dir: folder, save: "", requirepass: VALKEY_PASSWORD };
    const args = Object.entries(settings).flatMap(([name, value]) => [`--${name}`, String(value)]);
    const child = new Deno.Command("valkey-server", {
      args: [...args, ...argsFor(port)],
      stderr: "null",
      stdout: "piped",
    })
      .spawn();
    let output = "";
    const { promise: ready, resolve } = Promise.withResolvers();
    const ended = (async () => {
      for await (const text of child.stdout.pipeThrough(new TextDecoderStream())) {
        if ((output += text).includes("Ready to accept connections")) resolve(true);
      }
      await child.status;
    })();
    if (!await Promise.race([ready, ended])) throw new Error(`valkey-server did not start:\n${output}`);
    server = { child, ended };
  };
  const stop = async () => {
    const { child, ended } = server ?? {};
    server = undefined;
    child?.kill("SIGKILL");
    await ended;
  };
  // Another process may take the port between its choice and the server's start.
  for (let tries = 1; !server; tries++) {
    port = freePort();
    await start().catch((error) => tries < 5 || Promise.reject(error));
  }
  /** Sends one command on a connection of its own. */
  const command = async (...words) => {
    const { Redis } = await import("npm:ioredis@6.2.0");
    const options = { password: VALKEY_PASSWORD, protocol: 2, retryStrategy: null, disconnectTimeout: 0 };
    const client = new Redis(port, "127.0.0.1", options);
    const ended = new Promise((resolve) => client.once("end", resolve));
    try {
      return await client.call(...words);
    } finally {
      client.disconnect();
      await ended;
    }
  };
  return {
    port,
    url: `redis://:${encodeURIComponent(VALKEY_PASSWORD)}@127.0.0.1:${port}`,
    command,
    save: () => command("SAVE"),
    /** Kills it, so that it saves nothing. */
    stop,
    start,
    restart: () => stop().then(start),
    /** It keeps its connections, and answers none until `resume`. */
    hang: () => server.child.kill("SIGSTOP"),
    resume: () => server.child.kill("SIGCONT"),
    async [Symbol.asyncDispose]() {
      await stop();
      Deno.removeSync(folder, { recursive: true });
    },
  };
}

/** Checks that the toolcrib which `command` starts can load its client and reach a server. */
export async function usesValkey(command) {
  await using server = await valkey();
  await using s = scratch({}, { start: () => command });
  s.write(`${s.home}/toolcrib.yaml`, 'store: { url: "${VALKEY_URL}" }');
  const { code, stderr } = await s.cli(["approvals"], { env: { VALKEY_URL: server.url } });
  assert.equal(code, 0, stderr);
  assert.equal(await server.command("EXISTS", "toolcrib:1:history"), 1);
}

/** Below the range from which the system hands out ports, so that none takes it while the server is stopped. */
function freePort() {
  while (true) {
    try {
      using listener = Deno.listen({ hostname: "127.0.0.1", port: 20_000 + Math.floor(Math.random() * 10_000) });
      return listener.addr.port;
    } catch (error) {
      if (!(error instanceof Deno.errors.AddrInUse)) throw error;
    }
  }
}
