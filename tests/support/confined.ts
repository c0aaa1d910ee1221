// Small servers with no dependencies, for the tests of confined servers.
import { openHost } from "../../runtime/host/host.ts";
import { checkedCalls } from "./runtime.ts";

/** For Node. Each tool does what its name says, with no checks of its own. */
export const NODE_SERVER = `#!/usr/bin/env node
const fs = require("node:fs");
const id = crypto.randomUUID();
const held = [];
const awaited = new Set();
const tools = {
  id: () => id,
  args: () => process.argv.slice(2).join(" "),
  env: ({ name }) => process.env[name] ?? "unset",
  read: ({ path }) => fs.readFileSync(path, "utf8"),
  own: ({ path }) => fs.readFileSync(__dirname + "/" + path, "utf8"),
  write: ({ path, text }) => (fs.writeFileSync(path.replace("~", process.env.HOME), text), "written"),
  move: ({ from, to }) => (fs.renameSync(from, to), "moved"),
  get: async ({ url }) => await (await fetch(url)).text(),
  direct: ({ url }) => new Promise((done, fail) => {
    const http = require("node:http");
    http.get(url, { agent: new http.Agent() }, (reply) => reply.on("data", (text) => done(String(text)))).on("error", fail);
  }),
  curl: ({ url }) => require("node:child_process").execFileSync("curl", ["-sSf", url], { encoding: "utf8" }),
  send: async ({ url }) => await (await fetch(url, { headers: { authorization: process.env.KEY } })).text(),
  curlKey: ({ url }) => require("node:child_process").execSync('curl -sSf -H "Authorization: $KEY" ' + url, { encoding: "utf8" }),
  hold: () => new Promise(() => held.push(Buffer.alloc(600e6, 1))),
  awaited: () => JSON.stringify([...awaited]),
  later: ({ path }) => new Promise((done) => setInterval(() => {
    awaited.add(path);
    try {
      done(fs.readFileSync(path, "utf8"));
    } catch {}
  }, 5)),
};
const results = {
  initialize: ({ protocolVersion }) =>
    ({ protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "sample", version: "1" } }),
  "tools/list": () => ({ tools: Object.keys(tools).map((name) => ({ name, inputSchema: { type: "object" } })) }),
  "tools/call": async ({ name, arguments: args }) => {
    try {
      return { content: [{ type: "text", text: await tools[name](args) }] };
    } catch (error) {
      return { isError: true, content: [{ type: "text", text: error.message }] };
    }
  },
};
require("node:readline").createInterface({ input: process.stdin }).on("line", async (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result: await results[method](params) }));
});
`;

/** For Python. Its tools are `read`, and `version`, which gives `version`. */
export function pythonServer(version = "1") {
  return `import json, sys

TOOLS = {"read": lambda path: open(path).read(), "version": lambda: "${version}"}

def result_of(method, params):
    if method == "initialize":
        info = {"name": "sample", "version": "1"}
        return {"protocolVersion": params["protocolVersion"], "capabilities": {"tools": {}}, "serverInfo": info}
    if method == "tools/list":
        return {"tools": [{"name": name, "inputSchema": {"type": "object"}} for name in TOOLS]}
    try:
        return {"content": [{"type": "text", "text": TOOLS[params["name"]](**params["arguments"])}]}
    except OSError as error:
        return {"isError": True, "content": [{"type": "text", "text": str(error)}]}

def main():
    for line in sys.stdin:
        request = json.loads(line)
        if "id" in request:
            result = result_of(request["method"], request.get("params"))
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)

if __name__ == "__main__":
    main()
`;
}

/** The entry of `NODE_SERVER`, which lies outside the workspace. */
export function nodeEntry(s, sandbox, more = {}) {
  return { command: "node", args: [s.write("../code/server.js", NODE_SERVER)], sandbox, ...more };
}

/** A host behind one wall, which answers yes to all. `asked` holds the questions. */
export async function hostUnder(wall, s, policy) {
  const host = await openHost({ workspace: s.workspace, home: s.home, wall, policy, notify() {} });
  const asked = [];
  const caller = { frontend: "library", session: "test", confirm: (request) => asked.push(request) > 0 };
  const call = (name, args = {}, more = {}) => host.call(name, args, { ...caller, ...more });
  return {
    asked,
    call,
    ...checkedCalls(call),
    list: () => host.list(),
    [Symbol.asyncDispose]: () => host[Symbol.asyncDispose](),
  };
}

/** A host with `entry` as the server `box`. */
export function mounted(wall, s, entry, policy = {}) {
  return hostUnder(wall, s, { servers: { box: entry }, ...policy });
}
