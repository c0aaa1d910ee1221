// The sh executable's later starts, beside starts from source.
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { median, printComparison } from "./figures.ts";

const ROUNDS = 15;

export default function (scratch: string): Promise<void> {
  const root = fileURLToPath(new URL("../..", import.meta.url));
  const executable = join(scratch, "toolcrib");
  const args = ["task", "--quiet", "compile", "--launcher", "sh", "--output", executable];
  new Deno.Command(Deno.execPath(), { args, cwd: root, stderr: "inherit" }).outputSync();
  Deno.mkdirSync(join(scratch, "workspace"));
  const timed = ([program, ...args]: string[]) => {
    const began = performance.now();
    const options = { args, cwd: join(scratch, "workspace"), env: { TOOLCRIB_HOME: join(scratch, "home") } };
    if (!new Deno.Command(program, options).outputSync().success) throw new Error(`${program} failed.`);
    return performance.now() - began;
  };
  console.log(`  First start, which unpacks: ${timed([executable, "list"]).toFixed(0)} ms`);
  printComparison(
    "from source",
    [["list"], ["call", "get_time"]].map((words) => {
      const starts = [[executable, ...words], [Deno.execPath(), "run", "-A", join(root, "cli.ts"), ...words]];
      const rounds = Array.from({ length: ROUNDS }, () => starts.map(timed));
      return {
        label: words.join(" "),
        unit: "ms",
        ours: median(rounds.map(([a]) => a)),
        theirs: median(rounds.map(([, b]) => b)),
      };
    }),
  );
  return Promise.resolve();
}
