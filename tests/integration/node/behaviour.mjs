// What the library does, whether Deno or Node runs this.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import * as toolcrib from "toolcrib";

const { createRuntime, ToolError, pathArg, z } = toolcrib;
assert.deepEqual(Object.keys(toolcrib), ["ToolError", "createRuntime", "defineTool", "pathArg", "withContent", "z"]);
assert.ok(pathArg() instanceof z.ZodString);

await assert.rejects(createRuntime({ polcy: undefined }), {
  name: "ConfigError",
  message: /no option "polcy".*policy/,
});
await assert.rejects(createRuntime({ policy: { preset: "yoloo" } }), { name: "ConfigError", message: /yoloo/ });
const unsendable = { tools: new Map([["read_file", "DENY"]]) };
await assert.rejects(createRuntime({ policy: unsendable }), { name: "ConfigError", message: /tools is not JSON data/ });

const notices = [];
let confirm, ask;
writeFileSync("../tools/broken.ts", "export {};");
const crib = await createRuntime({
  workspace: pathToFileURL("."),
  tools: [pathToFileURL("../tools")],
  policy: { preset: "cautious", features: { reader: { preset: "read_only" } } },
  confirm: (request) => confirm(request),
  ask: (question) => ask(question),
  notify: (line) => notices.push(line),
});
assert.match(notices.join(), /broken\.ts/);

// Listing is synchronous, and follows the feature and the tools that are added.
const has = (name, options) => crib.list(options).some((tool) => tool.name === name);
assert.deepEqual([has("write_file"), has("write_file", { feature: "reader" }), has("echo")], [true, false, false]);
assert.equal("write_file" in crib.aiTools({ feature: "reader" }), false);
assert.equal((await crib.register("echo.ts")).name, "echo");
assert.ok(has("echo"));
await assert.rejects(crib.register(pathToFileURL("absent.ts")), { name: "ConfigError", message: /absent\.ts/ });

const text = "é\u2028\r\n😀".repeat(5000);
assert.deepEqual(await crib.call("echo", { text }), { success: true, data: { text } });
assert.deepEqual((await crib.call("echo", '{"a":1}')).data, { a: 1 });
for (const args of [{ big: 1n }, [], "{"]) assert.equal((await crib.call("echo", args)).code, "INVALID_INPUT");

// Progress, logs and questions reach the caller.
const heard = [];
const listeners = { onProgress: ({ total }) => heard.push(total), onLog: ({ message }) => heard.push(message) };
ask = ({ options }) => options[1];
assert.equal((await crib.call("chatty", {}, listeners)).data, "b");
assert.deepEqual(heard.sort(), [2, "asking"]);
ask = () => undefined;
assert.equal((await crib.call("chatty", {}, { onLog: assert.fail })).code, "DECLINED");

// Only a real yes approves.
const write = (options) => crib.call("write_file", { path: "long.txt", content: "line\n".repeat(5000) }, options);
assert.equal((await write({ dryRun: true })).data.permission, "ASK_USER");
assert.equal((await write({ feature: "reader" })).code, "DENIED");
confirm = () => Object(true);
assert.equal((await write()).code, "DECLINED");
confirm = () => Promise.reject(new ToolError("Nobody is here.", "TIMEOUT"));
assert.deepEqual(await write(), { success: false, error: "Nobody is here.", code: "TIMEOUT" });
let whole;
confirm = (request) => {
  assert.ok(has("echo"));
  if (!request.wholeText) return request.text === whole;
  whole = request.wholeText();
  return "view";
};
assert.equal((await write()).success, true);
assert.equal(readFileSync("long.txt", "utf8").length, 25000);

// Cancelling a call, or closing the runtime, withdraws its prompt.
const remove = (options) => crib.call("write_file", { path: "long.txt", content: "" }, options);
assert.equal((await remove({ signal: AbortSignal.abort() })).code, "CANCELLED");
const controller = new AbortController();
for (const [signal, stop] of [[controller.signal, () => controller.abort()], [undefined, crib.close]]) {
  let withdrawn;
  confirm = (request) => {
    withdrawn = once(request.signal, "abort");
    stop();
    return withdrawn.then(() => true);
  };
  assert.equal((await remove({ signal })).code, "CANCELLED");
  await withdrawn;
}
await crib[Symbol.asyncDispose]();
assert.deepEqual(await remove(), { success: false, error: "The runtime has been closed.", code: "CANCELLED" });
assert.equal(readFileSync("long.txt", "utf8").length, 25000);
