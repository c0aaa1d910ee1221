// Start-up, first calls and memory, beside the reference filesystem server. The contenders take turns, so that whatever
// else the machine is doing slows all alike.
import { join } from "node:path";
import { LIMITS } from "../../runtime/core/limits.ts";
import { emptyDenoMs, timeOf } from "./baselines.ts";
import { median, medians, printTable, type Row } from "./figures.ts";
import { treePssMb } from "./process_memory.ts";
import { buildExecutable, FROM_SOURCE, serverFilesystem, toolcrib } from "./servers.ts";
import {
  type Call,
  type Launch,
  pause,
  PAUSE_MS,
  serving,
  startServer,
  type TimedServer,
  timesOf,
} from "./timed_server.ts";

const ROUNDS = 9;
const DROP_INS = 500;
const SETTLE_MS = 600;

export default async function (scratch: string): Promise<void> {
  const workspace = join(scratch, "start");
  Deno.mkdirSync(join(workspace, ".obsidian"), { recursive: true });
  const path = join(workspace, "small.txt");
  Deno.writeTextFileSync(path, "A line of text.\n");
  const args = ["--workspace", workspace];
  const ours: Call[] = [
    ["read_file", { path }],
    ["get_time", {}],
    ["list_directory", {}],
    ["word_count", { path }],
    ["find_files", { query: "small" }],
  ];
  const theirs: Call[] = [
    ["read_text_file", { path }],
    ["list_allowed_directories", {}],
    ["list_directory", { path: workspace }],
    ["get_file_info", { path }],
    ["search_files", { path: workspace, pattern: "small*" }],
  ];
  const crowded = toolcrib(join(scratch, "home-crowded"), [...args, "--tools", dropIns(join(scratch, "drop-ins"))]);
  const cold = await serving(crowded, async (server) => {
    await server.call(ours[0]);
    const answered = performance.now() - server.began;
    while ((await server.list()).length < DROP_INS + server.tools.filter(({ name }) => !/^drop_/.test(name)).length) {
      await pause(250);
    }
    return { answered, listed: performance.now() - server.began };
  });

  const executable = await buildExecutable(scratch);
  const contenders = [
    [toolcrib(join(scratch, "home-source"), args), ours],
    [toolcrib(join(scratch, "home-built"), args, [executable]), ours],
    [await serverFilesystem(scratch, workspace), theirs],
    [crowded, [["drop_7", { path }]]],
  ] satisfies [Launch, Call[]][];
  const fromShell = (home: string, [command, ...start]: string[]) =>
    timeOf(command, [...start, "call", "read_file", `path=${path}`, ...args], {
      env: { TOOLCRIB_HOME: join(scratch, home) },
    });
  const rounds = [], shellRounds = [];
  // The first round fills caches, and does not count.
  for (let round = 0; round <= ROUNDS; round++) {
    const figures = await Array.fromAsync(
      contenders,
      ([launch, calls]) => serving(launch, (one) => measure(one, calls)),
    );
    const shell = {
      source: await fromShell("home-source", FROM_SOURCE),
      built: await fromShell("home-built", [executable]),
      empty: await emptyDenoMs(scratch),
    };
    if (round === 0) continue;
    rounds.push(figures);
    shellRounds.push(shell);
  }
  const [source, built, peer, many] = contenders.map((_, n) => medians(rounds.map((figures) => figures[n])));
  const { empty, ...shell } = medians(shellRounds);
  for (const [name, one, callMs] of [["from source", source, shell.source], ["built", built, shell.built]] as const) {
    printTable("server-filesystem", [
      [`Start to tool list, ${name}`, "ms", one.start, peer.start, { ratio: 0.33 }],
      ["PSS just after the start, with a spare", "MB", one.idle, peer.idle],
      ["PSS after five light tools", "MB", one.five, peer.five, { ratio: 2 }],
    ]);
    printTable("an empty Deno", [
      [`First call of the first tool, ${name}`, "ms", one.first, empty, { ratio: 1.5 }],
      ["First call of another tool", "ms", one.second, empty, { ratio: 1.5 }],
      ["  with no pause before it", "ms", one.hurried, empty],
      ["One call from the shell", "ms", callMs, empty, { ratio: 5 }],
    ]);
  }
  printTable("an empty Deno", [["First call of a drop-in tool", "ms", many.first, empty, { ratio: 1.5 }]]);
  printTable("server-filesystem", await idleRows(contenders.slice(0, 3).map(([launch]) => launch)));
  printTable("with none", [
    [`Start with ${DROP_INS} drop-in tools`, "ms", many.start, source.start, { ratio: 1.3 }],
    ["  nothing cached: all listed", "ms", cold.listed, NaN, { under: 20_000 }],
    ["  nothing cached: a built-in answers", "ms", cold.answered],
    ["Tool list in a vault", "KB", source.kilobytes, NaN, { under: 25 }],
  ]);
}

/** Once the spare has ended. They wait together, since each runs a program file of its own and so shares no pages. */
async function idleRows(launches: Launch[]): Promise<Row[]> {
  const servers = await Array.fromAsync(launches, startServer);
  await pause(LIMITS.idleMs + 5 * SETTLE_MS);
  const [source, built, peer] = await Array.fromAsync(servers, async (server) => {
    await using _ended = server;
    return treePssMb(server.pid);
  });
  return [["PSS, idle, from source", "MB", source, peer, { ratio: 0.8 }], ["PSS, idle, built", "MB", built, peer, {
    ratio: 0.8,
  }]];
}

async function measure(server: TimedServer, calls: Call[]) {
  await pause(SETTLE_MS);
  const idle = treePssMb(server.pid);
  const [first = NaN, ...others] = await timesOf(server, calls.slice(0, -1), undefined, PAUSE_MS);
  const [last] = await timesOf(server, calls.slice(-1));
  const kilobytes = new TextEncoder().encode(JSON.stringify(server.tools)).length / 1000;
  const firstCalls = { first: calls.length > 1 ? first : last, second: median(others), hurried: last };
  return { start: server.startMs, idle, ...firstCalls, five: treePssMb(server.pid), kilobytes };
}

function dropIns(folder: string): string {
  Deno.mkdirSync(folder);
  for (let n = 0; n < DROP_INS; n++) {
    Deno.writeTextFileSync(
      join(folder, `drop_${n}.ts`),
      `import { defineTool, pathArg, z } from "toolcrib";
export default defineTool({
  description: "Count the lines in a file, and add ${n}.",
  classification: "READ",
  inputSchema: z.strictObject({ path: pathArg().describe("The file") }),
  execute: async ({ path }, ctx) => ({ lines: (await ctx.files.readText(path)).split("\\n").length + ${n} }),
});`,
    );
  }
  return folder;
}
