// The vault tools over MCP stdio beside obsidian-mcp, with sandbox, policy and audit on, and then at ten times the
// notes unless TOOLCRIB_BENCH_SKIP_LARGE is set. The disk's cache is warm throughout.
import { globSync } from "node:fs";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import type { StdioServerParameters } from "@modelcontextprotocol/sdk/client/stdio.js";
import { copyVault } from "./bench_vault.ts";
import { type Comparison, median, printComparison } from "./figures.ts";
import { installPeer, nodeVersion } from "./peer_package.ts";
import { treePssMb } from "./process_memory.ts";
import { type Call, peakMbBeneath, startServer, type TimedServer } from "./timed_server.ts";

const COPIES = 36;
const QUERIES = ["canvas", "graph view", "sync", "plugin", "internal link", "theme", "folder"];

const MEASURES = {
  first: ["search_notes, unindexed", "ms"],
  later: ["search_notes, later", "ms"],
  edited: ["search_notes, after an edit", "ms"],
  restarted: ["search_notes, first after a restart", "ms"],
  restartedLater: ["search_notes, second after a restart", "ms"],
  filesFirst: ["search_files, first", "ms"],
  filesLater: ["search_files, repeated", "ms"],
  rename: ["rename, warm", "ms"],
  searchPeak: ["peak RSS of search_notes", "MB"],
  renamePeak: ["peak RSS of move_note", "MB"],
  pss: ["PSS of the tree after search_notes", "MB"],
  pssBoth: ["PSS of the tree after both searches", "MB"],
} as const;

type Figures = Record<keyof typeof MEASURES, number>;

export default async function (scratch: string): Promise<void> {
  const node = await nodeVersion();
  if (parseInt(node.slice(1)) < 22) throw new Error(`obsidian-mcp needs Node 22 or later, and the PATH has ${node}.`);
  const small = makeVault(join(scratch, "small"), COPIES);
  const ours = await measureToolcrib(small);
  console.log(`  toolcrib is measured. Now obsidian-mcp, on Node ${node}\n`);
  const theirs = await measurePeer(await installPeer(join(scratch, "peer"), "obsidian-mcp", "2.0.1"), small);
  printComparison("obsidian-mcp", beside(ours, theirs));
  const targets: [keyof Figures, number][] = [
    ["first", theirs.first * 2],
    ["later", theirs.later / 20],
    ["restarted", theirs.later / 20],
    ["restartedLater", theirs.later / 20],
    ["filesFirst", theirs.first / 3],
    ["filesLater", theirs.later / 10],
    ["rename", 1000],
    ["searchPeak", 300],
    ["renamePeak", 300],
    ["pssBoth", theirs.pss * 2],
  ];
  for (const [key, most] of targets) {
    const [label, unit] = MEASURES[key];
    console.log(`  Target for ${label}, at most ${most.toFixed(0)} ${unit}: ${ours[key] <= most ? "met" : "MISSED"}`);
  }
  if (Deno.env.get("TOOLCRIB_BENCH_SKIP_LARGE")) return;
  const large = await measureToolcrib(makeVault(join(scratch, "large"), COPIES * 10));
  printComparison("at a tenth", beside(large, ours));
}

interface Vault {
  root: string;
  workspace: string;
  /** The note that the most wikilinks name, in the first copy. */
  linked: string;
}

function makeVault(root: string, copies: number): Vault {
  const workspace = join(root, "workspace");
  Deno.mkdirSync(join(workspace, ".obsidian"), { recursive: true });
  Deno.writeTextFileSync(join(workspace, ".obsidian", "app.json"), "{}");
  const source = copyVault(root, workspace, copies);
  const notes = globSync("copy 0/**/*.md", { cwd: workspace }).sort();
  const text = notes.map((path) => Deno.readTextFileSync(join(workspace, path))).join("\n");
  const linksTo = (path: string) => text.split(`[[${basename(path, ".md")}`).length;
  const [[linked]] = notes.map((path) => [path, linksTo(path)] as const).sort((a, b) => b[1] - a[1]);
  console.log(`\n  ${notes.length * copies} notes: ${copies} copies of ${source}. Renaming ${linked}\n`);
  return { root, workspace, linked };
}

async function measureToolcrib({ root, workspace, linked }: Vault): Promise<Figures> {
  const policy = join(root, "policy.yaml");
  Deno.writeTextFileSync(policy, "tools:\n  move_note: APPROVE\n");
  const cli = fileURLToPath(new URL("../../cli.ts", import.meta.url));
  const toolcrib: StdioServerParameters = {
    command: Deno.execPath(),
    args: ["run", "-A", cli, "mcp", "--workspace", workspace, "--policy", policy],
    env: { ...Deno.env.toObject(), TOOLCRIB_HOME: join(root, "home") },
  };
  const searches = (tool: string) => QUERIES.map((query): Call => [tool, { query }]);
  const indexed = await serving(toolcrib, async (server) => {
    const [first, ...later] = await timesOf(server, searches("search_notes"));
    Deno.writeTextFileSync(join(workspace, linked), "\nOne more line.\n", { append: true });
    const edited = await server.call(searches("search_notes")[0]);
    const memory = { searchPeak: peakMbBeneath(server.pid), pss: treePssMb(server.pid) };
    const [filesFirst, ...files] = await timesOf(server, searches("search_files"));
    const pssBoth = treePssMb(server.pid);
    return { first, later: median(later), edited, filesFirst, filesLater: median(files), ...memory, pssBoth };
  });
  const [restarted, restartedLater] = await serving(toolcrib, (server) => timesOf(server, searches("search_notes")));
  const renamed = await serving(toolcrib, async (server) => {
    const [, ...warm] = await timesOf(server, renames(linked, (from, to) => ["move_note", { from, to }]));
    return { rename: median(warm), renamePeak: peakMbBeneath(server.pid) };
  });
  return { ...indexed, restarted, restartedLater, ...renamed };
}

/** It has one search and no index, so its first and later times stand against each of toolcrib's. */
function measurePeer(peer: string, { workspace, linked }: Vault): Promise<Figures> {
  const args = [join(peer, "dist", "main.js"), "serve", "--vault", `bench=${workspace}`];
  return serving({ command: "node", args }, async (server) => {
    const searches = QUERIES.map((query): Call => ["obsidian_search_vault", { vault: "bench", query }]);
    const [first, ...rest] = await timesOf(server, searches);
    const [later, pss] = [median(rest), treePssMb(server.pid)];
    const moves = renames(
      linked,
      (source, destination) => ["obsidian_move_note", { vault: "bench", source, destination }],
    );
    // It keeps nothing warm, and a rename can outlast the client's patience, so one is enough.
    const [rename] = await timesOf(server, moves.slice(0, 1));
    const times = { first, later, edited: later, restarted: first, restartedLater: later, rename };
    return { ...times, filesFirst: first, filesLater: later, searchPeak: NaN, renamePeak: NaN, pss, pssBoth: pss };
  });
}

/** There and back, twice. */
function renames(path: string, call: (from: string, to: string) => Call): Call[] {
  const other = path.replace(/\.md$/, " renamed.md");
  return [call(path, other), call(other, path), call(path, other), call(other, path)];
}

async function serving<T>(parameters: StdioServerParameters, work: (server: TimedServer) => Promise<T>): Promise<T> {
  await using server = await startServer(parameters);
  return await work(server);
}

/** A call that fails is reported and has no time, so that the other figures are not lost. */
async function timesOf(server: TimedServer, calls: Call[]): Promise<number[]> {
  const times = [];
  for (const call of calls) {
    times.push(await server.call(call).catch((error) => (console.log(`  ${String(error).slice(0, 300)}`), NaN)));
  }
  return times;
}

function beside(ours: Figures, theirs: Figures): Comparison[] {
  return (Object.keys(MEASURES) as (keyof Figures)[]).map((key) => {
    return { label: MEASURES[key][0], unit: MEASURES[key][1], ours: ours[key], theirs: theirs[key] };
  });
}
