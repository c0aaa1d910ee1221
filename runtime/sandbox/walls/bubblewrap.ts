import { join } from "node:path";
import { realPathOf } from "../../core/files/disk.ts";
import { messageOf } from "../../core/result.ts";
import { afterFirstStep } from "./first_step.ts";
import { mountsOf } from "./mounts.ts";
import type { Wall } from "./wall.ts";

// Not the PATH: under npx or a virtual environment that leads into the workspace, where a tool could plant a program.
const FOLDERS = ["/usr/bin", "/bin", "/usr/local/bin", "/run/current-system/sw/bin"];
const ISOLATION = ["--unshare-all", "--die-with-parent", "--cap-drop", "ALL"];
const DEVICES = ["--proc", "/proc", "--dev", "/dev"];
const TMP_SIZE = ["--size", String(512 * 2 ** 20)];
/** For the step that makes mounts in bulk. It sees the whole system, and runs no tool's code. */
const OUTER = ["--unshare-user", "--die-with-parent", "--dev-bind", "/", "/", "--cap-add", "CAP_SYS_ADMIN"];

/** The wall, or why it does not work here. */
export async function findBubblewrap(): Promise<Wall["around"] | string> {
  const bwrap = FOLDERS.map((folder) => realPathOf(join(folder, "bwrap"))).find(Boolean);
  if (!bwrap) return `it is not installed in ${FOLDERS.slice(0, 3).join(", ")}`;
  // Before 0.7 there is no --size.
  const size = await faultOf(bwrap, TMP_SIZE) === undefined ? TMP_SIZE : [];
  const fault = size.length > 0 ? undefined : await faultOf(bwrap, []);
  if (fault !== undefined) return `it does not work here (${fault})`;
  let nests: boolean | undefined;
  return (start, wallSpec) => {
    const { args, bulk } = mountsOf(wallSpec, () => nests ??= canNest(bwrap));
    const inner = {
      env: start.env,
      command: [
        ...[bwrap, ...ISOLATION, ...wallSpec.network ? ["--share-net"] : [], ...DEVICES],
        ...wallSpec.startsPrograms ? [...size, "--tmpfs", "/tmp"] : [],
        ...args,
        ...["--remount-ro", "/", "--chdir", wallSpec.cwd, "--", ...start.command],
      ],
    };
    if (bulk.length === 0) return inner;
    const { command, env } = afterFirstStep(inner, wallSpec.scratch, bulk);
    return { env, command: [bwrap, ...OUTER, "--", ...command] };
  };
}

/** Some systems let bubblewrap make a namespace, but not the programs that it starts. */
function canNest(bwrap: string): boolean {
  const outer = OUTER.slice(0, OUTER.indexOf("--cap-add"));
  const args = [...outer, bwrap, ...ISOLATION, "--ro-bind", "/", "/", ...DEVICES, bwrap, "--version"];
  return new Deno.Command(bwrap, { args, cwd: "/", clearEnv: true, stdin: "null" }).outputSync().success;
}

async function faultOf(bwrap: string, size: string[]): Promise<string | undefined> {
  const args = [
    ...ISOLATION,
    "--ro-bind",
    "/",
    "/",
    ...DEVICES,
    "--perms",
    "0000",
    ...size,
    "--tmpfs",
    "/dev/shm",
    bwrap,
    "--version",
  ];
  try {
    const { success, stderr } = await new Deno.Command(bwrap, { args, cwd: "/", clearEnv: true, stdin: "null" })
      .output();
    return success ? undefined : new TextDecoder().decode(stderr).trim().split("\n")[0];
  } catch (error) {
    return messageOf(error);
  }
}
