// Start-up, first calls and memory, beside the reference filesystem server. The contenders take turns, so that whatever
// else the machine is doing slows all alike.
import { join } from "node:path";
import { median, medians, printTable } from "./figures.ts";
import { treePssMb } from "./process_memory.ts";
import { buildExecutable, serverFilesystem, toolcrib } from "./servers.ts";
import { type Call, serving, timesOf } from "./timed_server.ts";

const ROUNDS = 15;
const DROP_INS = 500;
const SETTLE_MS = 300;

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

  const contenders = [
    [toolcrib(join(scratch, "home-source"), args), ours],
    [toolcrib(join(scratch, "home-built"), args, [await buildExecutable(scratch)]), ours],
    [await serverFilesystem(scratch, workspace), theirs],
    [crowded, []],
  ] as const;
  const rounds = [];
  // The first round fills caches, and does not count.
  for (let round = 0; round <= ROUNDS; round++) {
    const figures = [];
    for (const [launch, calls] of contenders) {
      figures.push(
        await serving(launch, async (server) => {
          await pause(SETTLE_MS);
          const idle = treePssMb(server.pid);
          const [first = NaN, second = NaN] = await timesOf(server, [...calls]);
          const kilobytes = new TextEncoder().encode(JSON.stringify(server.tools)).length / 1000;
          return { start: server.startMs, idle, first, second, five: treePssMb(server.pid), kilobytes };
        }),
      );
    }
    if (round > 0) rounds.push(figures);
  }
  const [source, built, peer, many] = contenders.map((_, n) => medians(rounds.map((figures) => figures[n])));
  for (const [name, one, ratio] of [["from source", source, 0.5], ["the executable", built, 0.4]] as const) {
    printTable("server-filesystem", [
      [`Start to tool list, ${name}`, "ms", one.start, peer.start, { ratio }],
      ["First call of the first tool", "ms", one.first, peer.first, { under: 80 }],
      ["First call of the next", "ms", one.second, peer.second, { under: 80 }],
      ["PSS, idle", "MB", one.idle, peer.idle, { ratio: 1 }],
      ["PSS after five light tools", "MB", one.five, peer.five, { ratio: 2 }],
    ]);
  }
  printTable("an empty Deno", [[
    "First call of the next, from source",
    "ms",
    source.second,
    await emptyDenoMs(scratch),
  ]]);
  printTable("with none", [
    [`Start with ${DROP_INS} drop-in tools`, "ms", many.start, source.start, { ratio: 1.3 }],
    ["  nothing cached: all listed", "ms", cold.listed, NaN, { under: 20_000 }],
    ["  nothing cached: a built-in answers", "ms", cold.answered],
    ["Tool list in a vault", "KB", source.kilobytes, NaN, { under: 25 }],
  ]);
}

/** The least that a process of its own can cost a tool on this machine. */
async function emptyDenoMs(scratch: string): Promise<number> {
  const file = join(scratch, "empty.js");
  Deno.writeTextFileSync(file, "");
  const times = [];
  for (let round = 0; round < ROUNDS; round++) {
    const began = performance.now();
    await new Deno.Command(Deno.execPath(), { args: ["run", "--no-config", file] }).output();
    times.push(performance.now() - began);
  }
  return median(times);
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

function pause(ms: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, ms));
}
