// Runs the benchmarks whose names contain one of the arguments, or all of them: `deno task bench [NAME ...]`.
// A benchmark is a file here named `NAME_bench.ts`, whose default export is a `Benchmark`.
import { cpus, release, totalmem } from "node:os";
import { nodeVersion } from "./servers.ts";

/** Measures and prints. `scratch` is a folder for all of them, removed afterwards. */
export type Benchmark = (scratch: string) => Promise<void>;

const SUFFIX = "_bench.ts";

const names = [...Deno.readDirSync(new URL(".", import.meta.url))]
  .filter((entry) => entry.name.endsWith(SUFFIX))
  .map((entry) => entry.name.slice(0, -SUFFIX.length))
  .sort();
const chosen = names.filter((name) => Deno.args.length === 0 || Deno.args.some((filter) => name.includes(filter)));
if (chosen.length === 0) {
  console.error(`No benchmark matches ${Deno.args.join(" or ")}. There are: ${names.join(", ")}.`);
  Deno.exit(2);
}

const node = await nodeVersion();
if (chosen.includes("vault") && parseInt(node.slice(1)) < 22) {
  console.error(`obsidian-mcp needs Node 22 or later, and the PATH has ${node}.`);
  Deno.exit(2);
}
console.log(`${cpus()[0]?.model}, ${navigator.hardwareConcurrency} cores, ${(totalmem() / 2 ** 30).toFixed(1)} GB`);
console.log(`${Deno.build.os} ${release()}, Deno ${Deno.version.deno}, Node ${node}, load ${Deno.loadavg()[0]}\n`);

const scratch = Deno.realPathSync(Deno.makeTempDirSync({ prefix: "toolcrib-bench-" }));
try {
  for (const name of chosen) {
    console.log(name);
    const { default: run }: { default: Benchmark } = await import(`./${name}${SUFFIX}`);
    await run(scratch);
  }
} finally {
  Deno.removeSync(scratch, { recursive: true });
}
