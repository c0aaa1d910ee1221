import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { createRuntime } from "../../mod.ts";
import { SLOWDOWN } from "./running.ts";

/** A runtime over a scratch folder. `notices` holds what it told the user, `asked` the approval requests. */
export async function runtimeIn(s, { answer = undefined, ...options } = {}) {
  const notices = [];
  const asked = [];
  const confirm = answer === undefined ? undefined : (request) => {
    asked.push(request);
    return typeof answer === "function" ? answer(request) : answer;
  };
  const defaults = { workspace: s.workspace, tools: s.tools, home: s.home, notify: (line) => notices.push(line) };
  const crib = await createRuntime({ ...defaults, confirm, ...options });
  return {
    ...crib,
    notices,
    asked,
    names: (options) => crib.list(options).map(({ name }) => name),
    ...checkedCalls(crib.call),
  };
}

export function checkedCalls(call) {
  return {
    /** The data of a call that must succeed. */
    async ok(name, args, options) {
      const result = await call(name, args, options);
      assert.ok(result.success, `${name} failed: ${result.code}: ${result.error}`);
      return result.data;
    },
    /** The message of a call that must fail with `code`. */
    async fails(code, name, args, options) {
      const result = await call(name, args, options);
      assert.equal(result.code, code, JSON.stringify(result));
      return result.error;
    },
  };
}

/** The source of a tool with no imports. `execute` is source text, and so is `top`, which runs when it loads. */
export function toolSource(fields, execute = "() => 'ran'", top = "") {
  const all = { description: "For a test.", classification: "READ", inputSchema: { type: "object" }, ...fields };
  return `${top}\nexport default { ...${JSON.stringify(all)}, execute: ${execute} };\n`;
}

/** The first truthy value of `look`. The deadline is only there so that a fault fails the test in place of hanging it. */
export async function eventually(look, what = String(look), patienceMs = 30_000 * SLOWDOWN) {
  for (const deadline = Date.now() + patienceMs; Date.now() < deadline;) {
    const found = await look();
    if (found) return found;
    await new Promise((resolve) => setTimeout(resolve, 20));
  }
  throw new Error(`It never came true that ${what}`);
}

/** An HTTP server on the loopback address. */
export function mockServer(handler = (_request) => new Response("pong")) {
  const requests = [];
  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, (request) => {
    requests.push(request.url);
    return handler(request);
  });
  const { port } = server.addr;
  const host = `127.0.0.1:${port}`;
  return { port, host, url: `http://${host}`, requests, [Symbol.asyncDispose]: () => server.shutdown() };
}

/** The processes, not yet dead, whose command line holds `text`. */
export function processesWith(text) {
  const commandLines = Deno.build.os === "linux" ? commandLinesInProc() : commandLinesFromPs();
  return commandLines.filter((line) => line.includes(text));
}

/** Linux does not always have `ps`. A dead process's command line is empty. */
function commandLinesInProc() {
  return readdirSync("/proc").filter((name) => /^\d+$/.test(name)).flatMap((pid) => {
    try {
      return Deno.readTextFileSync(`/proc/${pid}/cmdline`).replaceAll("\0", " ");
    } catch {
      // The process has just ended.
      return [];
    }
  });
}

function commandLinesFromPs() {
  const { stdout } = new Deno.Command("ps", { args: ["-A", "-ww", "-o", "stat=,args="] }).outputSync();
  return new TextDecoder().decode(stdout).split("\n").filter((line) => !/^\s*Z/.test(line));
}
