// `search_files` beside ripgrep, in 6,000 notes, then with 2,000 protected files among them, and then in ten times as many
// notes unless TOOLCRIB_BENCH_SKIP_LARGE is set. The disk's cache is warm throughout.
import { join } from "node:path";
import { ripgrepMs } from "./baselines.ts";
import { COMMON_WORDS, COPIES, makeVault, RARE_WORDS, SETTLE_MS } from "./bench_vault.ts";
import { median, medians, printTable } from "./figures.ts";
import { toolcrib } from "./servers.ts";
import { type Call, pause, PAUSE_MS, serving, timesOf } from "./timed_server.ts";

const ROUNDS = 5;
const PROTECTED_FILES = 2_000;
const PATTERNS = [
  String.raw`quo\w+a\b`,
  "axolotl|pangolin",
  String.raw`^A n[a-z]{4,6}\.$`,
  String.raw`\d{4}-\d\d-\d\d`,
];

export default async function (scratch: string): Promise<void> {
  const { workspace } = makeVault(join(scratch, "search"), COPIES);
  const home = join(scratch, "home-search");
  const small = await measure(home, workspace, ROUNDS);
  printTable("ripgrep", [
    ["search_files, first", "ms", small.first, small.ripgrep, { ratio: 4 }],
    ["search_files, repeated", "ms", small.repeated, small.ripgrep, { ratio: 0.5 }],
    ["search_files, a common word", "ms", small.common, small.ripgrepCommon],
    ["search_files, a regular expression", "ms", small.regex, small.ripgrepRegex, { ratio: 1.5 }],
  ]);

  for (let n = 0; n < PROTECTED_FILES; n++) {
    Deno.writeTextFileSync(join(workspace, `copy ${n % COPIES}`, `.env.${n}`), "TOKEN=none\n");
  }
  const guarded = await measure(home, workspace, 3);
  printTable("with none", [
    [`With ${PROTECTED_FILES} protected files, first`, "ms", guarded.first, small.first, { ratio: 2 }],
    ["  repeated", "ms", guarded.repeated, small.repeated, { ratio: 2 }],
  ]);

  if (Deno.env.get("TOOLCRIB_BENCH_SKIP_LARGE")) return;
  const large = await measure(home, makeVault(join(scratch, "search-large"), COPIES * 10).workspace, 1);
  printTable("at a tenth", [
    ["search_files, first", "ms", large.first, small.first, { ratio: 12 }],
    ["search_files, repeated", "ms", large.repeated, small.repeated, { ratio: 12 }],
    ["search_files, a regular expression", "ms", large.regex, small.regex, { ratio: 12 }],
  ]);
}

async function measure(home: string, workspace: string, rounds: number) {
  const searches = (queries: string[], regex = false) =>
    queries.map((query): Call => ["search_files", { query, regex }]);
  const ripgrep = async (queries: string[], regex = false) =>
    median(await Array.fromAsync(queries, (query) => ripgrepMs(query, workspace, { regex })));
  await pause(SETTLE_MS);
  const figures = [];
  for (let round = 0; round < rounds; round++) {
    const ours = await serving(toolcrib(home, ["--workspace", workspace]), async (server) => {
      await pause(SETTLE_MS);
      const [first, ...rest] = await timesOf(server, searches(RARE_WORDS), ".md", PAUSE_MS);
      const common = median(await timesOf(server, searches(COMMON_WORDS), ".md", PAUSE_MS));
      const regex = median(await timesOf(server, searches(PATTERNS, true), ".md", PAUSE_MS));
      return { first, repeated: median(rest), common, regex };
    });
    figures.push({
      ...ours,
      ripgrep: await ripgrep(RARE_WORDS),
      ripgrepCommon: await ripgrep(COMMON_WORDS),
      ripgrepRegex: await ripgrep(PATTERNS, true),
    });
  }
  return medians(figures);
}
