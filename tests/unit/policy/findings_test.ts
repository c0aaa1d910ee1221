import assert from "node:assert/strict";
import { findings } from "../../../runtime/policy/findings.ts";
import { load, tool } from "./policy_files.ts";

const object = (properties: object) => ({ type: "object", properties });
const path = { type: "string", format: "path" };
const TOOLS = [
  { subject: tool("read_file", "READ"), inputSchema: object({ path, limit: { type: "integer" } }) },
  {
    subject: tool("edit_file", "WRITE"),
    inputSchema: object({ path, edits: { type: "array", items: object({ old: { type: "string" } }) } }),
  },
  {
    subject: { ...tool("fetch", "EXTERNAL"), alwaysAsk: true },
    inputSchema: object({ method: { enum: ["GET"] }, headers: { type: "object" }, command: { type: "string" } }),
  },
];

const found = async (rules: string, head = "") => findings(await load(`rules: [${rules}]\n${head}`), TOOLS);

Deno.test("sound rules give no finding", async () => {
  const rules = `{ when: { path: "a/**", edits.old: x }, permission: APPROVE }, { changes: "b/**", permission: DENY },
    { tool: fetch, when: { method: get, headers.cookie: "*" }, permission: DENY }`;
  assert.deepEqual(await found(rules), []);
});

Deno.test("rules and settings with no effect are reported with their line", async () => {
  for (
    const [rules, message, head] of [
      ["{ tool: red_file, permission: DENY }", 'names no tool.*"read_file"'],
      ["{ category: web, permission: DENY }", "selects no tool"],
      ["{ when: { pth: a }, permission: DENY }", 'argument "pth".*"path"'],
      ["{ when: { path: a, method: GET }, permission: DENY }", "no one tool"],
      ["{ when: { path: /etc/** }, permission: DENY }", "relative to the workspace"],
      ["{ when: { method: POST }, permission: DENY }", "values are GET"],
      ["{ when: { limit: '>5' }, permission: DENY }", "is a number"],
      ["{ when: { command: '^rm' }, permission: DENY }", "not regular expressions"],
      ["{ when: { command: 'a | b*' }, permission: APPROVE }", "one command of a list"],
      ["{ tool: read_file, changes: a, permission: DENY }", "changes files"],
      ["{ tool: f*, permission: APPROVE }", "always asks"],
      ["{ tool: fetch, permission: DENY }, { tool: fetch, permission: DENY }", "repeats"],
      ["{ when: { path: a/b }, permission: APPROVE }, { when: { path: a/** }, permission: ask }", "wherever"],
      ["{ tool: edit_file, permission: APPROVE }", "WRITE is DENY", "preset: read_only"],
      ["", "No tool is named", "tools: { nope: DENY }"],
    ]
  ) assert.match((await found(rules, head)).join("\n"), new RegExp(`^.*p.yaml:\\d: .*${message}.*$`));
});
