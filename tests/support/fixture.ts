// Stored records name their workspace and their hosts, so a fixture works only at the path and port it was recorded at.
import { cpSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { codeOf, rawMcp } from "./mcp_client.ts";
import { atTerminal } from "./running.ts";
import { eventually } from "./runtime.ts";
import { CHECKOUT, removeTree, run, scratch } from "./scratch.ts";

const ROOT = "/tmp/toolcrib-75b29ed";
/** It is below the range from which the system hands out free ports. */
const PORT = 17529;
const TURN_MS = 300_000;

export const FIXTURE = join(CHECKOUT, "tests/fixtures/75b29ed");
export const SITE = `http://127.0.0.1:${PORT}`;

function serveIfPortIsFree() {
  try {
    return Deno.serve({ hostname: "127.0.0.1", port: PORT, onListen() {} }, () => new Response("pong"));
  } catch (error) {
    if (!(error instanceof Deno.errors.AddrInUse)) throw error;
  }
}

/** A scratch folder with a copy of the fixture, at its fixed path. `command` starts toolcrib. */
export async function openFixture(command) {
  await using opened = new AsyncDisposableStack();
  // Only one process can have the port, so it is also the lock by which test runs take turns with the folder.
  opened.use(await eventually(serveIfPortIsFree, `port ${PORT} is free`, TURN_MS));
  await removeTree(ROOT);
  Deno.mkdirSync(ROOT, { mode: 0o700 });
  const s = opened.use(scratch({}, { root: ROOT, start: () => command, emptyCache: true }));
  cpSync(FIXTURE, ROOT, { recursive: true });
  // Git does not keep the modes that toolcrib gave its files.
  await run("chmod", ["-R", "go=", s.home]);
  // The policy's mounted server starts `deno`.
  s.env.PATH = dirname(Deno.execPath()) + delimiter + Deno.env.get("PATH");
  s.env.PING_TOKEN = "a-token-for-tests";
  const kept = opened.move();
  return { ...s, [Symbol.asyncDispose]: () => kept.disposeAsync() };
}

/** An MCP client that cannot ask, so that a call passes only on a stored approval, and is otherwise parked. */
export async function clientThatCannotAsk(s) {
  const mcp = rawMcp(s);
  await mcp.initialize();
  return {
    async call(name, args) {
      const { result, error } = await mcp.request("tools/call", { name, arguments: args });
      if (error) throw new Error(`${name}: ${error.message}`);
      return { code: codeOf(result), data: result.structuredContent, text: result.content[0].text };
    },
    request: mcp.request,
    [Symbol.asyncDispose]: mcp[Symbol.asyncDispose],
  };
}

/** Answers a parked call at a terminal, and gives all that was shown there. */
export async function approve(s, id, answer) {
  await using terminal = atTerminal(s, "approve", id);
  await terminal.sees("Allow");
  await terminal.send(`${answer}\n`);
  await terminal.sees("Approved.");
  await terminal.finished;
  return terminal.output();
}
