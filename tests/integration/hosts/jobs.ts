// A user's job in each real host, from the configuration that toolcrib prints. hosts_test.ts runs these.
import assert from "node:assert/strict";
import { createInterface } from "node:readline";
import { atTerminal } from "../../support/running.ts";
import { realHost } from "./host.ts";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
const FILES = { "plan.md": "Meet on Monday.\n", "pixel.png": Uint8Array.fromBase64(PIXEL) };
const EDIT = { path: "plan.md", edits: [{ old: "Monday", new: "Friday" }] };

/** Makes a call that is parked, approves it at a terminal, and repeats it. */
async function callWithApproval({ s, model }, name, args, repeatedArgs = args) {
  const before = s.read("plan.md");
  const parked = await model.call(name, args);
  assert.match(parked, /APPROVAL_REQUIRED/);
  assert.equal(s.read("plan.md"), before);
  await using terminal = atTerminal(s, "approve", parked.match(/(?<=toolcrib approve )\w+/)[0]);
  await terminal.sees("Allow?");
  await terminal.send("y\r");
  assert.equal(await terminal.finished, 0);
  return await model.call(name, repeatedArgs);
}

/** The job where the approvals are given at a terminal. `extra` is what the host lets its model add to arguments. */
async function jobWithoutForms(host, command, extra = {}) {
  const { s, model } = host;
  const { child, exited } = host.start(...command);
  child.stdin.end();
  await model.started();
  assert.match(await model.call("list_directory", { ...extra }), /plan\.md/);
  assert.match(await model.call("read_file", { path: "plan.md", ...extra }), /Meet on Monday/);
  await callWithApproval(host, "edit_file", EDIT, { ...EDIT, ...extra });
  assert.equal(s.read("plan.md"), "Meet on Friday.\n");
  await callWithApproval(host, "undo_change", {});
  assert.equal(s.read("plan.md"), "Meet on Monday.\n");
  model.say("All done.");
  const { code, output } = await exited;
  assert.deepEqual([code, output.includes("All done.")], [0, true], output);
}

for (const setUp of ["configure", "addByCommand"]) {
  Deno.test(`Gemini CLI, after ${setUp}`, async () => {
    await using host = await realHost("gemini", FILES);
    await host[setUp]();
    await jobWithoutForms(host, ["--yolo", "--model", "gemini-2.5-flash", "--prompt", "Go"], {
      wait_for_previous: true,
    });
  });

  Deno.test(`opencode, after ${setUp}`, async () => {
    await using host = await realHost("opencode", FILES);
    await host[setUp]();
    await jobWithoutForms(host, ["run", "Go"]);
  });
}

Deno.test("Codex, where exec cancels every form", async () => {
  await using host = await realHost("codex", FILES);
  host.configure(host.printed.replace("# default_tools", "default_tools"));
  await jobWithoutForms(host, ["exec", "--skip-git-repo-check", "Go"]);
});

Deno.test("Codex, after its own command, where it declines every form", async () => {
  await using host = await realHost("codex", FILES);
  await host.addByCommand();
  const file = "../user/.codex/config.toml";
  const lines = 'required = true\ndefault_tools_approval_mode = "approve"\n';
  host.s.write(file, host.s.read(file).replace("[mcp_servers.toolcrib]\n", `$&${lines}`));
  await jobWithoutForms(host, ["exec", "--skip-git-repo-check", "--config", 'approval_policy="never"', "Go"]);
});

/** Codex's app-server, which its terminal and editors talk to. `answer` gets each form. */
async function codexTurn(host, answer) {
  const { child } = host.start("app-server");
  const replies = new Map();
  const send = (message) => child.stdin.write(`${JSON.stringify(message)}\n`);
  const request = (method, params) =>
    new Promise((resolve) => {
      replies.set(method, resolve);
      send({ id: method, method, params });
    });
  createInterface({ input: child.stdout }).on("line", (line) => {
    const { id, method, params, result, error } = JSON.parse(line);
    if (method === "mcpServer/elicitation/request") send({ id, result: { action: "accept", content: answer(params) } });
    else if (!method) replies.get(id)(result ?? error);
  });
  await request("initialize", { clientInfo: { name: "test", version: "0" } });
  send({ method: "initialized" });
  const { thread } = await request("thread/start", { cwd: host.s.workspace });
  await request("turn/start", { threadId: thread.id, input: [{ type: "text", text: "Go" }] });
}

Deno.test("Codex, where a person sees the forms", async () => {
  await using host = await realHost("codex", FILES);
  const { s, model } = host;
  s.tool(
    "book",
    `import { z } from "toolcrib";
    const fields = z.object({ seats: z.int().min(1), window: z.boolean(), extras: z.array(z.enum(["tea", "cake"])) });
    export default { description: "Book.", classification: "READ", execute: (_, ctx) => ctx.ask("Which?", fields) };`,
  );
  host.configure();
  const shown = [];
  const booking = { seats: 2, window: true, extras: ["tea"] };
  const answers = [{ decision: "no" }, { decision: "yes" }, {}, { decision: "yes" }, booking];
  await codexTurn(host, ({ message }) => answers[shown.push(message) - 1]);
  await model.started();
  assert.match(await model.call("read_file", { path: "pixel.png" }), /"input_image"/);
  assert.match(await model.call("edit_file", EDIT), /DECLINED/);
  await model.call("edit_file", EDIT);
  assert.match(shown[1], /-Meet on Monday\.\n.*\+Meet on Friday\./);
  assert.equal(s.read("plan.md"), "Meet on Friday.\n");
  // The first of these two forms is Codex's own.
  await model.call("undo_change", {});
  assert.deepEqual([shown.length, s.read("plan.md")], [4, "Meet on Monday.\n"]);
  assert.ok((await model.call("book", {})).includes(JSON.stringify(booking)));
});
