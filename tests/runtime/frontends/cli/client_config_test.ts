import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import assert from "node:assert/strict";
import { join } from "node:path";
import { addCommand, clientNamed, CLIENTS } from "../../../../runtime/frontends/mcp/client_config.ts";
import { CHECKOUT, run, scratch } from "../../../support/scratch.ts";

const CLI = ["run", "-A", join(CHECKOUT, "cli.ts")];
// Where Deno keeps its packages, for processes that get another HOME.
const DENO_DIR = JSON.parse((await run(Deno.execPath(), ["info", "--json"])).stdout).denoDir;

const mcp = (s, args, { cwd = s.workspace, env = {} } = {}) =>
  run(Deno.execPath(), [...CLI, "mcp", ...args], { cwd, env: { ...s.env, DENO_DIR, ...env } });

Deno.test("the printed command serves the same workspaces and policy from / with a bare environment", async () => {
  const odd = `it's "a" b\\c`;
  await using s = scratch({ [`${odd}/a.txt`]: "one two", "x=y/a.txt": "one", "p.yaml": "preset: read_only\n" });
  const args = ["--workspace", `odd=${odd}`, "--workspace", "./x=y", "--tools", "../tools", "--policy", "p.yaml"];
  const { stdout, stderr } = await mcp(s, ["--print-config", "Claude Desktop", ...args, "--skill", "web-research"], {
    env: { TOOLCRIB_HOME: "../home", TOOLCRIB_POLICY: "p.yaml" },
  });
  assert.match(stderr, /claude_desktop_config\.json/);
  const server = JSON.parse(stdout).mcpServers.toolcrib;
  const { PATH, ...variables } = server.env;
  assert.equal(PATH !== undefined, Deno.build.os === "darwin");
  assert.deepEqual(variables, { TOOLCRIB_HOME: s.home, TOOLCRIB_POLICY: s.at("p.yaml") });
  assert.ok(server.args.includes(s.tools) && server.args.includes(`odd=${s.at(odd)}`));
  assert.deepEqual(server.args.slice(-2), ["--skill", "web-research"]);
  const client = new Client({ name: "test", version: "0" });
  await client.connect(new StdioClientTransport({ ...server, env: { ...server.env, DENO_DIR }, cwd: "/" }));
  try {
    const call = (name, args) => client.callTool({ name, arguments: { path: "a.txt", workspace: "x=y", ...args } });
    assert.equal((await call("word_count", {})).structuredContent.words, 1);
    assert.match(JSON.stringify(await call("read_file", { workspace: "odd" })), /one two/);
    assert.ok((await call("write_file", { content: "" })).isError);
  } finally {
    await client.close();
  }
});

Deno.test("each client gets its own format, under any obvious spelling", () => {
  const server = { command: 'C:\\a "b"', args: ["mcp", "\x7f"], env: { A: "b" } };
  const parsed = (name) => JSON.parse(clientNamed(name).render(server));
  for (const name of ["claude_desktop", "Cursor", "gemini-cli"]) {
    assert.deepEqual(parsed(name), { mcpServers: { toolcrib: server } });
  }
  assert.deepEqual(parsed("Claude Code"), { mcpServers: { toolcrib: { type: "stdio", ...server } } });
  assert.deepEqual(parsed("vs-code"), { servers: { toolcrib: { type: "stdio", ...server } } });
  assert.deepEqual(parsed("OpenCode"), {
    mcp: { toolcrib: { type: "local", command: [server.command, ...server.args], environment: server.env } },
  });
  assert.deepEqual(CLIENTS.codex.render(server).split("\n").filter((line) => !line.startsWith("#")), [
    "[mcp_servers.toolcrib]",
    String.raw`command = "C:\\a \"b\""`,
    String.raw`args = ["mcp", "\u007f"]`,
    'env = { A = "b" }',
    "required = true",
    "tool_timeout_sec = 1800",
  ]);
});

Deno.test("a client's own command keeps every word whole, and is left out for a path that a terminal would act on", async () => {
  const server = { command: "/a b/it's", args: ["mcp", "$(x) `y` *"], env: { A: "b c" } };
  const { stdout } = await run("sh", ["-c", `printf '%s\\n' ${addCommand(CLIENTS.codex, server)}`]);
  const words = ["codex", "mcp", "add", "toolcrib", "--env", "A=b c", "--", server.command, ...server.args];
  assert.deepEqual(stdout.trimEnd().split("\n"), words);
  assert.equal(addCommand(CLIENTS.codex, { ...server, command: "/a\x1b[2J" }), undefined);
});

Deno.test("on Windows a client's own command is for PowerShell, and is left out if it would not arrive whole", () => {
  const server = { command: "C:\\it's here\\deno.exe", args: ["-A", "--workspace", "C:\\a"] };
  assert.equal(
    addCommand(CLIENTS.codex, server, "windows"),
    String.raw`codex mcp add toolcrib '--' 'C:\it''s here\deno.exe' -A --workspace C:\a`,
  );
  assert.equal(addCommand(CLIENTS.vscode, server, "windows"), undefined);
  for (const folder of ["C:\\R&D", "C:\\%OS%", "C:\\a b\\"]) {
    assert.equal(addCommand(CLIENTS.codex, { ...server, args: [folder] }, "windows"), undefined, folder);
    assert.ok(addCommand(CLIENTS.codex, { ...server, args: [folder] }, "linux"), folder);
  }
});

Deno.test("nothing is printed for an unknown client or options that would not start", async () => {
  await using s = scratch({});
  for (const args of [["claude"], ["codex", "--workspace", "absent"], ["codex", "--policy", "absent.yaml"]]) {
    const { code, stdout, stderr } = await mcp(s, ["--print-config", ...args]);
    assert.deepEqual([code, stdout], [2, ""]);
    assert.match(stderr, /absent|claude-desktop, claude-code/);
  }
});

Deno.test("/ and the home folder are workspaces only when named", async () => {
  await using s = scratch({});
  const link = join(s.root, "link");
  Deno.symlinkSync(s.workspace, link);
  for (const args of [[], ["--print-config", "cursor"]]) {
    const places = [{ cwd: "/" }, { env: { HOME: link } }, { cwd: link, env: { HOME: s.workspace } }];
    for (const { code, stdout, stderr } of await Promise.all(places.map((place) => mcp(s, args, place)))) {
      assert.deepEqual([code, stdout], [2, ""]);
      assert.match(stderr, /Give --workspace/);
    }
    assert.equal((await mcp(s, [...args, "--workspace", "."], { env: { HOME: link } })).code, 0);
  }
});

Deno.test("a server ends when its launcher is killed, though its stdin stays open", async () => {
  await using s = scratch({});
  // The outer shell lives until the server closes its stdout, and so keeps its stdin open.
  const script = 'exec 3<&0; TOOLCRIB_LAUNCHER_PID=$$ "$@" <&3 & echo $$ >pid; wait';
  const child = new Deno.Command("sh", {
    args: ["-c", 'sh -c "$0" sh "$@" | cat', script, Deno.execPath(), ...s.cliArgs("mcp")],
    cwd: s.workspace,
    env: s.env,
    stdin: "piped",
    stdout: "piped",
    stderr: "null",
  }).spawn();
  const [input, output] = [child.stdin.getWriter(), child.stdout.getReader()];
  await input.write(new TextEncoder().encode("not JSON\n"));
  await output.read();
  Deno.kill(Number(s.read("pid")), "SIGKILL");
  let gaveUp = false;
  const timer = setTimeout(() => (gaveUp = true, input.close()), 20_000);
  while (!(await output.read()).done);
  clearTimeout(timer);
  await Promise.allSettled([input.close(), child.status]);
  assert.ok(!gaveUp);
});

Deno.test("VS Code's own command comes with a note that it reaches beyond the project", async () => {
  await using s = scratch();
  const { stderr } = await mcp(s, ["--print-config", "vscode", "--workspace", s.workspace]);
  assert.match(stderr, /code --add-mcp.*\n.*user profile/);
});
