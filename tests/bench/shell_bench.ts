// What it costs to make a command reversible, beside a bare shell, in a repository of 50,000 files.
import { join } from "node:path";
import { median, printTable, type Row } from "./figures.ts";
import { toolcrib } from "./servers.ts";
import { startServer } from "./timed_server.ts";

const FOLDERS = 2_500;
const FILES_PER_FOLDER = 20;
const WARM_UP = 5;
const ROUNDS = 25;
/** A file that has changed more recently than this is read again, whatever its stamp says. */
const SETTLE_MS = 2_200;
/** An agent thinks between two commands, so what toolcrib knew of the workspace is stale by the next. */
const PAUSE_MS = 1_100;

const SETUPS = [
  { name: "overlay", env: { TOOLCRIB_WALL: "bubblewrap" }, under: 150 },
  { name: "checkpoint, bubblewrap", env: { TOOLCRIB_WALL: "bubblewrap", TOOLCRIB_OVERLAY: "0" }, under: 400 },
  { name: "checkpoint, Landlock", env: { TOOLCRIB_WALL: "landlock" }, under: 400 },
];

export default async function (scratch: string): Promise<void> {
  const workspace = join(scratch, "shell");
  await makeRepository(workspace);
  await sleep(SETTLE_MS);
  const command = "echo changed >> src/0/0/0.ts";
  const rows: Row[] = [];
  for (const { name, env, under } of SETUPS) {
    const launch = toolcrib(join(scratch, `home-${name}`), ["--workspace", workspace, "--policy", "yolo"]);
    await using server = await startServer({ ...launch, env: { ...launch.env, ...env } });
    const call = () => server.call(["run_shell", { command }], "changeId");
    const first = await call();
    const ours = [], bare = [];
    for (let round = -WARM_UP; round < ROUNDS; round++) {
      if (round === 0) ours.length = bare.length = 0;
      bare.push(await timeOfShell(command, workspace));
      await sleep(PAUSE_MS);
      ours.push(await call());
    }
    rows.push([`Added to a command, ${name}`, "ms", median(ours) - median(bare), NaN, { under }]);
    rows.push([`The first command, ${name}`, "ms", first]);
  }
  printTable("", rows);
}

async function makeRepository(workspace: string): Promise<void> {
  for (let n = 0; n < FOLDERS; n++) {
    const folder = join(workspace, "src", String(n % 50), String(Math.floor(n / 50)));
    Deno.mkdirSync(folder, { recursive: true });
    for (let i = 0; i < FILES_PER_FOLDER; i++) {
      Deno.writeTextFileSync(join(folder, `${i}.ts`), `export const value${n}_${i} = ${i};\n`.repeat(40));
    }
  }
  const git = "git -c user.name=Bench -c user.email=bench@example.com -c gc.auto=0";
  await timeOfShell(`git init -q && git add . && ${git} commit -qm First && git gc -q`, workspace);
}

async function timeOfShell(command: string, cwd: string): Promise<number> {
  const began = performance.now();
  const { success } = await new Deno.Command("sh", { args: ["-c", command], cwd, stderr: "inherit" }).output();
  if (!success) throw new Error(`"${command}" failed.`);
  return performance.now() - began;
}

function sleep(ms: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, ms));
}
