import assert from "node:assert/strict";
import { runtimeIn, toolSource } from "../../support/runtime.ts";
import { scratch } from "../../support/scratch.ts";

const SETTINGS = [
  ".mcp.json",
  ".cursor/mcp.json",
  ".vscode/tasks.json",
  ".codex/config.toml",
  ".gemini/settings.json",
  ".claude/settings.json",
];
const ALL_APPROVED = { classifications: { WRITE: "APPROVE", DESTRUCTIVE: "APPROVE", EXTERNAL: "APPROVE" } };

Deno.test("a file that makes another program run code changes only on a yes, and its neighbours do not ask", async () => {
  await using s = scratch({ ...Object.fromEntries(SETTINGS.map((path) => [path, "old"])), "server.sh": "old" });
  s.write("shared/zed/tasks.json", "old");
  Deno.symlinkSync("shared/zed", s.at(".zed"));
  const servers = {
    local: { command: "sh", args: ["server.sh"] },
    py: { command: "true", args: ["python", "-m", "a.b"] },
  };
  let answer = "no";
  await using crib = await runtimeIn(s, { policy: { preset: "edit_mode", servers }, answer: () => answer });
  const guarded = [...SETTINGS, "server.sh", "a/b.py", "shared/zed/tasks.json", "app/.MCP.json", ".claude/hooks/a.sh"];
  guarded.push(".devcontainer/web/devcontainer.json", "lefthook-local.yaml");
  for (const path of guarded) await crib.fails("DECLINED", "write_file", { path, content: "new" });
  assert.deepEqual([s.read(".mcp.json"), s.read("server.sh"), s.exists("app")], ["old", "old", false]);
  assert.match(crib.asked[0].text, /\.mcp\.json can make another program run code/);

  for (const path of [".vscode/extensions.json", ".cursor/rules/a.md", "docs/mcp.json", "settings.json", "other.sh"]) {
    await crib.ok("write_file", { path, content: "new" });
  }
  assert.equal(crib.asked.length, guarded.length);
  answer = "yes";
  await crib.ok("write_file", { path: ".mcp.json", content: "new" });
  assert.equal(s.read(".mcp.json"), "new");
});

Deno.test("no rule or override approves such a change, by whatever way it comes, but yolo does", async () => {
  await using s = scratch({ "mine/tasks.json": "", "a.json": "" });
  Deno.symlinkSync("mine", s.at("link"));
  s.tool("staged", toolSource({ classification: "WRITE" }, "(_, ctx) => ctx.files.write('.mcp.json', '')"));
  const policy = {
    ...ALL_APPROVED,
    tools: { write_file: "APPROVE" },
    rules: [{ changes: "**", permission: "APPROVE" }],
    features: { free: { preset: "yolo" } },
  };
  await using crib = await runtimeIn(s, { policy });
  const calls = [
    ["staged", {}],
    ["write_file", { path: "opencode.json", content: "" }],
    ["copy_path", { from: "a.json", to: ".cursor/mcp.json" }],
    ["move_path", { from: "link", to: ".zed" }],
    ["move_path", { from: "mine", to: ".vscode" }],
  ];
  for (const call of calls) await crib.fails("APPROVAL_REQUIRED", ...call);
  const explained = await s.cli([
    "policy",
    "explain",
    "write_file",
    "path=.mcp.json",
    "--json",
    "--policy",
    "edit_mode",
  ]);
  assert.equal(JSON.parse(explained.stdout).permission, "ASK_USER");
  for (const call of calls) await crib.ok(...call, { feature: "free" });
});
