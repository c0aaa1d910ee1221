// A small read and a small write beside the reference filesystem server, in turns, and the memory that a page of a huge file costs.
import { join } from "node:path";
import { SETTLE_MS } from "./bench_vault.ts";
import { median, percentile, printTable, type Row } from "./figures.ts";
import { peakMbBeneath } from "./process_memory.ts";
import { serverFilesystem, toolcrib } from "./servers.ts";
import { type Call, pause, serving, startServer, timesOf } from "./timed_server.ts";

const WARM_UP_TURNS = 5;
const TURNS = 30;
const READS_PER_TURN = 100;
const WRITES_PER_TURN = 10;
const LINE = "The quick brown fox jumps over the lazy dog, and is then read back.";

export default async function (scratch: string): Promise<void> {
  const workspace = join(scratch, "read");
  const path = join(workspace, "small.txt");
  Deno.mkdirSync(workspace);
  Deno.writeTextFileSync(path, `${LINE}\n`.repeat(15));
  await pause(SETTLE_MS);
  const launch = toolcrib(join(scratch, "home-read"), ["--workspace", workspace, "--policy", "edit_mode"]);
  await using ourServer = await startServer(launch);
  await using theirServer = await startServer(await serverFilesystem(scratch, workspace));
  const inTurns = async (ourCalls: Call[], theirCalls: Call[], expected?: string) => {
    const ours = [], theirs = [];
    for (let turn = -WARM_UP_TURNS; turn < TURNS; turn++) {
      if (turn === 0) ours.length = theirs.length = 0;
      ours.push(...await timesOf(ourServer, ourCalls, expected));
      theirs.push(...await timesOf(theirServer, theirCalls, expected));
    }
    return [ours, theirs];
  };
  const reads = (tool: string) => Array<Call>(READS_PER_TURN).fill([tool, { path }]);
  const writes = (name: string) =>
    Array.from({ length: WRITES_PER_TURN }, (_, n): Call => [
      "write_file",
      { path: join(workspace, name), content: `${LINE} ${n}\n`.repeat(15) },
    ]);
  const [ours, theirs] = await inTurns(reads("read_file"), reads("read_text_file"), LINE);
  const [ourWrites, theirWrites] = await inTurns(writes("ours.txt"), writes("theirs.txt"));
  const rows: Row[] = [
    ["Warm read of 1 KB, median", "ms", median(ours), median(theirs), { ratio: 1.3 }],
    ["Warm read of 1 KB, p95", "ms", percentile(ours, 95), percentile(theirs, 95)],
    ["Write of 1 KB, median", "ms", median(ourWrites), median(theirWrites), { ratio: 4 }],
  ];
  const pages = [["a late line", "\n", { offset: 16_000_000 }], ["late in one line", " ", { column: 1e9 }]] as const;
  for (const [label, end, args] of pages) {
    const megabyte = new TextEncoder().encode(`${"x".repeat(61)}é${end}`.repeat(16_384));
    for (let n = 0; n < 1024; n++) Deno.writeFileSync(join(workspace, "huge.txt"), megabyte, { append: n > 0 });
    const peak = await serving(launch, async (server) => {
      await server.call(["read_file", { path: "huge.txt", ...args }]);
      return peakMbBeneath(server.pid);
    });
    rows.push([`Peak RSS for a page of 1 GB, ${label}`, "MB", peak, NaN, { under: 150 }]);
  }
  Deno.removeSync(join(workspace, "huge.txt"));
  printTable("server-filesystem", rows);
}
