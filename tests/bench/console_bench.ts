// The console in Chromium with a long log and a large change, beside the same page with small ones.
import { join } from "node:path";
import { Chain } from "../../runtime/audit/chain.ts";
import { stamped } from "../../runtime/audit/entry.ts";
import { button, launchBrowser, patientClient, profileIn, row, startConsole } from "../support/browser.ts";
import { toolSource } from "../support/runtime.ts";
import { scratch as scratchIn } from "../support/scratch.ts";
import { medians, printTable, type Row } from "./figures.ts";

const ROUNDS = 3;
const RECORDS_PER_CHAIN = 5000;
const LARGE = { records: 100_000, files: 2000 };
const SMALL = { records: 1000, files: 20 };
const LONGEST_FREEZE = "The page's longest task";
const TARGETS_MS: Record<string, number> = { "Activity: first shown": 3000, [LONGEST_FREEZE]: 200 };
const TARGET_MS = 1000;

const REWRITE = `async ({ count }, { files }) => {
  for (let n = 0; n < count; n++) {
    const path = "src/file-" + n + ".txt";
    await files.write(path, (await files.readText(path)).replaceAll("brown fox", "red fox " + n));
  }
  return count;
}`;

export default async function (scratch: string): Promise<void> {
  await using browser = await launchBrowser();
  const large = [], small = [];
  for (let round = 0; round < ROUNDS; round++) {
    small.push(await measure(browser, scratch, SMALL));
    large.push(await measure(browser, scratch, LARGE));
  }
  const [ours, theirs] = [medians(large), medians(small)];
  const rows = Object.keys(ours).map((label): Row => {
    return [label, "ms", ours[label], theirs[label], { under: TARGETS_MS[label] ?? TARGET_MS }];
  });
  printTable("with a hundredth", rows);
}

async function measure(browser, scratch: string, { records, files }: typeof LARGE): Promise<Record<string, number>> {
  await using s = scratchIn({}, { root: Deno.makeTempDirSync({ dir: scratch }) });
  const text = Array.from({ length: 40 }, (_, line) => `${line}: The quick brown fox jumps over the lazy dog.\n`);
  for (let n = 0; n < files; n++) s.write(`src/file-${n}.txt`, text.join(""));
  s.tool("rewrite", toolSource({ classification: "WRITE", preview: true }, REWRITE));
  writeLog(join(s.home, "state", "audit"), s.workspace, records);
  await using ui = await startConsole(s);
  await using profile = await profileIn(browser);
  const page = await profile.open(ui.link);
  await page.getByText("Nothing is waiting").waitFor();
  await page.evaluate(`globalThis.longest = 0;
    new PerformanceObserver((list) => list.getEntries().forEach((task) => longest = Math.max(longest, task.duration)))
      .observe({ type: "longtask" });`);

  const times: Record<string, number> = {};
  /** From the start of `act` to the first frame in which an element that matches `selector` holds `text`. */
  const time = async (label: string, act: () => Promise<unknown>, selector: string, text: string) => {
    const start = performance.now();
    await act();
    await page.waitForFunction(
      ([selector, text]) => [...document.querySelectorAll(selector)].some((one) => one.textContent.includes(text)),
      [selector, text],
    );
    times[label] = performance.now() - start;
  };
  const go = (view: string) => () => page.evaluate(`location.hash = "#/${view}"`);
  const press = (target) => () => target.dispatchEvent("click");
  const search = (words: string) => () => page.getByLabel("Search the log").fill(words);

  await time("Activity: first shown", go("activity"), ".row", `note-${records - 1}.md`);
  await page.getByText("The chain verifies").waitFor();
  await time("Activity: the next page", press(button(page, "Older")), ".row", `note-${records - 150}.md`);
  await time("Activity: a search", search("note-17.md"), ".row", "note-17.md");
  await search("")();
  await using mcp = await patientClient(s);
  await mcp.call("get_time");
  await row(page, "get_time").waitFor();
  await time("Activity: a new call", () => mcp.call("get_time", { timeZone: "Asia/Tokyo" }), ".row", "Tokyo");

  const called = mcp.call("rewrite", { count: files });
  await page.locator(".count").waitFor();
  await time("Waiting: the first diffs", go("waiting"), "ins", "red");
  const last = `file-${files - 1}.txt`;
  const openLast = async () => {
    await page.getByLabel("Find a file").fill(last);
    await press(page.locator(".file-head[aria-expanded=false]", { hasText: last }))();
  };
  await time("Waiting: finding and opening a file", openLast, "ins", String(files - 1));
  await button(page, "Yes").click();
  await called;
  await time("Changes: the first diffs", go("changes"), "ins", "red");
  return { ...times, [LONGEST_FREEZE]: await page.evaluate("longest") };
}

/** Real chains, with a record every few seconds up to now. */
function writeLog(folder: string, workspace: string, records: number): void {
  for (let first = 0; first < records; first += RECORDS_PER_CHAIN) {
    using chain = new Chain(folder, `bench-${first}`);
    for (let n = first; n < Math.min(records, first + RECORDS_PER_CHAIN); n++) {
      const record = stamped({
        frontend: "mcp",
        session: "bench",
        tool: ["read_file", "read_note", "word_count"][n % 3],
        workspace,
        sourceHash: "0".repeat(64),
        args: { path: `notes/note-${n}.md` },
        decision: "APPROVE",
        reason: "READ is APPROVE in the cautious preset",
        grants: [`read files in ${workspace}`],
        outcome: n % 20 === 0 ? "NOT_FOUND" : "success",
        durationMs: n % 40,
      });
      chain.append({ ...record, time: new Date(Date.now() - (records - n) * 5000).toISOString() });
    }
  }
}
