// A command beside bare bubblewrap. Then what it costs to make one reversible, in a repository of 50,000 files.
import { join } from "node:path";
import { bareBubblewrapMs, timeOf } from "./baselines.ts";
import { COPIES, makeVault, SETTLE_MS } from "./bench_vault.ts";
import { median, medians, printTable, type Row } from "./figures.ts";
import { toolcrib } from "./servers.ts";
import { type Call, pause, startServer } from "./timed_server.ts";

const FOLDERS = 2_500;
const FILES_PER_FOLDER = 20;
const WARM_UP = 5;
const ROUNDS = 25;
/** An agent thinks between two commands, so what toolcrib knew of the workspace is stale by the next. */
const PAUSE_MS = 1_100;

const SETUPS = [
  { name: "overlay", env: { TOOLCRIB_WALL: "bubblewrap" }, under: 150 },
  { name: "checkpoint, bubblewrap", env: { TOOLCRIB_WALL: "bubblewrap", TOOLCRIB_OVERLAY: "0" }, under: 400 },
  { name: "checkpoint, Landlock", env: { TOOLCRIB_WALL: "landlock" }, under: 400 },
];

export default async function (scratch: string): Promise<void> {
  await besideBubblewrap(scratch);
  await besideShell(scratch);
}

async function besideBubblewrap(scratch: string): Promise<void> {
  const { workspace } = makeVault(join(scratch, "commands"), COPIES);
  await commitAll(workspace);
  await pause(SETTLE_MS);
  const launch = toolcrib(join(scratch, "home-commands"), ["--workspace", workspace, "--policy", "coding"]);
  await using server = await startServer(launch);
  const command: Call = ["run_shell", { command: "true" }];
  const first = await server.call(command);
  const rounds = [];
  for (let round = -WARM_UP; round < ROUNDS; round++) {
    if (round % 2 !== 0) await server.call(["write_file", { path: "edited.txt", content: String(round) }]);
    await pause(PAUSE_MS);
    const bare = await bareBubblewrapMs("true", workspace);
    const figures = { bare, paused: await server.call(command), hurried: await server.call(command) };
    if (round >= 0) rounds.push(figures);
  }
  const { bare, paused, hurried } = medians(rounds);
  printTable("bare bubblewrap", [
    ["run_shell of true", "ms", paused, bare, { ratio: 6 }],
    ["  with no pause before it", "ms", hurried, bare],
    ["  the server's first", "ms", first, bare],
  ]);
}

async function besideShell(scratch: string): Promise<void> {
  const workspace = join(scratch, "shell");
  await makeRepository(workspace);
  await pause(SETTLE_MS);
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
      await pause(PAUSE_MS);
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
  await commitAll(workspace);
}

async function commitAll(workspace: string): Promise<void> {
  const git = "git -c user.name=Bench -c user.email=bench@example.com -c gc.auto=0";
  await timeOfShell(`git init -q && git add . && ${git} commit -qm First && git gc -q`, workspace);
}

function timeOfShell(command: string, cwd: string): Promise<number> {
  return timeOf("sh", ["-c", command], { cwd });
}
