// Finding, searching and renaming in about 6,000 notes beside both peers, and then in ten times as many unless
// TOOLCRIB_BENCH_SKIP_LARGE is set. The disk's cache is warm throughout.
import { join } from "node:path";
import { type BenchVault, COMMON_WORDS, COPIES, makeVault, RARE_WORDS, SETTLE_MS } from "./bench_vault.ts";
import { median, medians, printTable } from "./figures.ts";
import { peakMbBeneath, treePssMb } from "./process_memory.ts";
import { obsidianMcp, serverFilesystem, toolcrib } from "./servers.ts";
import { type Call, pause, serving, type TimedServer, timesOf } from "./timed_server.ts";

const ROUNDS = 3;

export default async function (scratch: string): Promise<void> {
  const vault = makeVault(join(scratch, "small"), COPIES);
  const { workspace } = vault;
  const rounds = [];
  for (let round = 0; round < ROUNDS; round++) {
    const searches = (words: string[]) =>
      words.map((query): Call => ["obsidian_search_vault", { vault: "bench", query }]);
    const obsidian = await serving(await obsidianMcp(scratch, workspace), async (server) => {
      const [peerFirst, ...rest] = await timesOf(server, searches(RARE_WORDS.slice(0, 4)), ".md");
      const peerCommon = median(await timesOf(server, searches(COMMON_WORDS), ".md"));
      return { peerFirst, peerLater: median(rest), peerCommon, peerPss: treePssMb(server.pid) };
    });
    const find: Call = ["search_files", { path: workspace, pattern: "**/*sync*.md" }];
    const filesystem = await serverFilesystem(scratch, workspace);
    const [peerFindFirst, peerFind] = await serving(filesystem, (server) => timesOf(server, [find, find], ".md"));
    rounds.push({ ...obsidian, peerFindFirst, peerFind, ...await measure(vault, round) });
  }
  const small = medians(rounds);
  const { peerFirst, peerLater } = small;
  printTable("server-filesystem", [
    ["find_files, first", "ms", small.findFirst, small.peerFindFirst],
    ["find_files, repeated", "ms", small.find, small.peerFind, { ratio: 1 / 12 }],
  ]);
  printTable("obsidian-mcp", [
    ["search_notes, a common word", "ms", small.notesCommon, small.peerCommon],
    ["search_notes, unindexed", "ms", small.notesFirst, peerFirst, { ratio: 2 }],
    ["search_notes, new words just after that", "ms", small.notes, peerLater, { ratio: 1 / 50 }],
    ["search_notes, after an edit", "ms", small.edited, peerLater],
    ["search_notes, first after a restart", "ms", small.restarted, peerFirst],
    ["search_notes, the three after that", "ms", small.soonAfter, peerLater, { ratio: 1 / 20 }],
    ["PSS after searches", "MB", small.pss, small.peerPss, { ratio: 2 }],
    ["Peak RSS of a search's process", "MB", small.searchPeak, NaN, { under: 300 }],
    [`move_note, rewriting ${small.relinked} notes`, "ms", small.rename, NaN, { under: 1000 }],
    [`move_note, rewriting ${small.mostRelinked} notes`, "ms", small.mostRename, NaN, { under: 1000 }],
    ["Peak RSS of move_note's process", "MB", small.renamePeak, NaN, { under: 300 }],
  ]);
  if (Deno.env.get("TOOLCRIB_BENCH_SKIP_LARGE")) return;
  const large = await measure(makeVault(join(scratch, "large"), COPIES * 10), 0, true);
  const [time, memory] = [{ ratio: 12 }, { ratio: 5 }];
  printTable("at a tenth", [
    ["find_files, repeated", "ms", large.find, small.find, time],
    ["search_notes, unindexed", "ms", large.notesFirst, small.notesFirst, time],
    ["search_notes, repeated", "ms", large.notes, small.notes, time],
    [`move_note, rewriting ${large.relinked} notes`, "ms", large.rename, small.rename, time],
    ["PSS after searches", "MB", large.pss, small.pss, memory],
    ["Peak RSS of a search's process", "MB", large.searchPeak, small.searchPeak, memory],
    ["Peak RSS of move_note's process", "MB", large.renamePeak, small.renamePeak, memory],
  ]);
}

async function measure({ root, workspace, muchLinked, mostLinked }: BenchVault, round: number, isLarge = false) {
  const policy = join(root, "policy.yaml");
  Deno.writeTextFileSync(policy, "tools:\n  move_note: APPROVE\n");
  const launch = toolcrib(join(root, `home ${round}`), ["--workspace", workspace, "--policy", policy]);
  const searches = (tool: string, words = RARE_WORDS) => words.map((query): Call => [tool, { query }]);
  // Deno compiles each module once for a new home. That is the cost of installing, and not of a search.
  const empty = toolcrib(join(root, `home ${round}`), ["--vault", Deno.makeTempDirSync({ dir: root })]);
  await serving(empty, (server) => timesOf(server, [searches("search_notes")[0], searches("search_files")[0]]));
  await pause(SETTLE_MS);

  const searched = await serving(launch, async (server) => {
    // Its process counts towards the memory.
    await timesOf(server, searches("search_files"), ".md");
    const [notesFirst, ...notes] = await timesOf(server, searches("search_notes"), ".md");
    const notesCommon = median(await timesOf(server, searches("search_notes", COMMON_WORDS), ".md"));
    const memory = { searchPeak: peakMbBeneath(server.pid), pss: treePssMb(server.pid) };
    const word = `edit${crypto.randomUUID().slice(0, 8)}`;
    Deno.writeTextFileSync(join(workspace, muchLinked), `\n${word}\n`, { append: true });
    const edited = await server.call(["search_notes", { query: word }], ".md");
    return { notesFirst, notes: median(notes), notesCommon, edited, ...memory };
  });
  const [restarted, ...soon] = await serving(launch, (server) => timesOf(server, searches("search_notes").slice(0, 4)));
  const finds = Array<Call>(6).fill(["find_files", { query: "*sync*.md" }]);
  const [findFirst, ...found] = await serving(launch, (server) => timesOf(server, finds, ".md"));
  const renamed = await serving(launch, async (server) => {
    const { ms: rename, notes: relinked } = await renameAndBack(server, muchLinked);
    // Left out of the large vault for its time alone: the links of every copy reach this note.
    const most = isLarge ? { ms: NaN, notes: NaN } : await renameAndBack(server, mostLinked);
    return { rename, relinked, mostRename: most.ms, mostRelinked: most.notes, renamePeak: peakMbBeneath(server.pid) };
  });
  return { ...searched, restarted, soonAfter: median(soon), findFirst, find: median(found), ...renamed };
}

async function renameAndBack(server: TimedServer, path: string) {
  const other = path.replace(/\.md$/, " renamed.md");
  const moves: Call[] = [["move_note", { from: path, to: other }], ["move_note", { from: other, to: path }]];
  const [, ...warm] = await timesOf(server, [...moves, ...moves]);
  return { ms: median(warm), notes: (server.data as { filesUpdated: number }).filesUpdated };
}
