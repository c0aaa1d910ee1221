// Searches over MCP stdio beside the reference filesystem server and grep, and the memory that a huge file costs.
// "Cold" is a server's first call of a tool, which starts the tool's process. The disk's cache is warm throughout.
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport, type StdioServerParameters } from "@modelcontextprotocol/sdk/client/stdio.js";
import { copyVault } from "./bench_vault.ts";
import { median, printComparison } from "./figures.ts";
import { installPeer } from "./peer_package.ts";

const COPIES = 36;
const STARTS = 3;
const WARM_CALLS = 3;
const TARGET_MS = 500;
const TARGET_MB = 150;

type Call = [tool: string, args: Record<string, unknown>];

export default async function (scratch: string): Promise<void> {
  const workspace = join(scratch, "workspace");
  console.log(`  ${COPIES} copies of ${copyVault(scratch, workspace, COPIES)}\n`);
  const toolcrib = {
    command: Deno.execPath(),
    args: ["run", "-A", fileURLToPath(new URL("../../cli.ts", import.meta.url)), "mcp", "--workspace", workspace],
    env: { ...Deno.env.toObject(), TOOLCRIB_HOME: join(scratch, "home") },
  };
  const peer = await installPeer(join(scratch, "peer"), "@modelcontextprotocol/server-filesystem", "2026.8.31");
  const filesystem = { command: "node", args: [join(peer, "dist", "index.js"), workspace] };

  const find = await timed(toolcrib, ["find_files", { query: "*sync*.md" }]);
  const theirs = await timed(filesystem, ["search_files", { path: workspace, pattern: "**/*sync*.md" }]);
  printComparison("server-filesystem", rows("find_files", find, theirs));
  const text = await timed(toolcrib, ["search_files", { query: "canvas" }]);
  const regex = await timed(toolcrib, ["search_files", { query: "canvas|graph \\w+", regex: true }]);
  printComparison("grep -rinI", [
    ...rows("search_files", text, grep(workspace, "-F", "canvas")),
    ...rows("search_files, regex", regex, grep(workspace, "-E", "canvas|graph \\w+")),
  ]);
  for (const state of ["warm", "cold"] as const) {
    const met = [find, text, regex].every((times) => times[state] < TARGET_MS);
    console.log(`  Target, each ${state} search under ${TARGET_MS} ms: ${met ? "met" : "MISSED"}`);
  }
  if (Deno.build.os === "linux") await hugeFile(toolcrib, workspace);
}

async function hugeFile(toolcrib: StdioServerParameters, workspace: string): Promise<void> {
  console.log(`\n  Peak RSS of read_file's process for a page of a 1 GB file (target: under ${TARGET_MB} MB)`);
  const cases = [["first page", "\n", {}], ["late line", "\n", { offset: 16_000_000 }], ["one line, late column", " ", {
    column: 1e9,
  }]] as const;
  for (const [label, end, args] of cases) {
    const megabyte = new TextEncoder().encode(`${"x".repeat(61)}é${end}`.repeat(16_384));
    for (let n = 0; n < 1024; n++) Deno.writeFileSync(join(workspace, "huge.txt"), megabyte, { append: n > 0 });
    await using server = await open(toolcrib);
    const ms = await server.call(["read_file", { path: "huge.txt", ...args }]);
    console.log(`    ${label}: ${peakMbBeneath(server.pid).toFixed(0)} MB, ${ms.toFixed(0)} ms`);
  }
}

function peakMbBeneath(pid: number): number {
  const children = new Deno.Command("pgrep", { args: ["-P", String(pid)] }).outputSync().stdout;
  const peaks = (new TextDecoder().decode(children).match(/\d+/g) ?? []).flatMap((child) => [
    Number(/^VmHWM:\s*(\d+)/m.exec(Deno.readTextFileSync(`/proc/${child}/status`))?.[1] ?? 0) / 1024,
    peakMbBeneath(Number(child)),
  ]);
  return Math.max(0, ...peaks);
}

async function open(server: StdioServerParameters) {
  const client = new Client({ name: "bench", version: "0" });
  const transport = new StdioClientTransport({ ...server, stderr: "ignore" });
  await client.connect(transport);
  await client.listTools();
  return {
    pid: transport.pid!,
    async call([name, args]: Call): Promise<number> {
      const began = performance.now();
      const result = await client.callTool({ name, arguments: args });
      if (result.isError) throw new Error(`${name} failed: ${JSON.stringify(result.content)}`);
      return performance.now() - began;
    },
    [Symbol.asyncDispose]: () => client.close(),
  };
}

interface Times {
  cold: number;
  warm: number;
}

async function timed(parameters: StdioServerParameters, call: Call): Promise<Times> {
  const cold = [], warm = [];
  for (let start = 0; start < STARTS; start++) {
    await using server = await open(parameters);
    cold.push(await server.call(call));
    for (let n = 0; n < WARM_CALLS; n++) warm.push(await server.call(call));
  }
  return { cold: median(cold), warm: median(warm) };
}

function grep(workspace: string, ...args: string[]): Times {
  const ms = median(Array.from({ length: WARM_CALLS }, () => {
    const began = performance.now();
    new Deno.Command("grep", { args: ["-rinI", ...args, workspace] }).outputSync();
    return performance.now() - began;
  }));
  return { cold: ms, warm: ms };
}

function rows(label: string, ours: Times, theirs: Times) {
  return (["cold", "warm"] as const).map((state) => ({
    label: `${label}, ${state}`,
    unit: "ms",
    ours: ours[state],
    theirs: theirs[state],
  }));
}
