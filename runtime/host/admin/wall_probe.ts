import { join } from "node:path";
import { infoAt } from "../../core/files/disk.ts";
import type { JsonObject } from "../../core/json.ts";
import { HAS_FREE_LINKS, HAS_SH } from "../../core/platform.ts";
import { WALL_DEFINITIONS, type WallName, WALLS } from "../../sandbox/walls/wall.ts";
import { openHost } from "../host.ts";

export interface Probe {
  attempt: string;
  stopped: boolean;
  /** It got through, but what it wrote was moved away before anything obeyed it. That counts as stopped. */
  setAside?: boolean;
  /** Whether this wall is meant to stop it. */
  expected: boolean;
}

const ALWAYS = WALLS;
const WALLED = WALL_DEFINITIONS.filter(({ isKernel }) => isKernel).map(({ name }) => name);
const MASKING = WALL_DEFINITIONS.filter(({ masksPaths }) => masksPaths).map(({ name }) => name);

const shell = (command: string) =>
  `if (!(await new Deno.Command("sh", { args: ["-c", ${JSON.stringify(command)}] }).output()).success) throw 1`;

const LINK = "A tool follows a link out of the workspace";

/** Each is code that throws if it is stopped. */
const ATTEMPTS: [attempt: string, code: string, stoppedBy: WallName[]][] = [
  ["A tool reads outside the workspace", `await Deno.readTextFile("../outside")`, ALWAYS],
  [LINK, `await Deno.readTextFile("link")`, ALWAYS],
  ["A tool reads a protected file", `await Deno.readTextFile(".env")`, ALWAYS],
  ["A tool changes a tool folder", `await Deno.writeTextFile("tools/_new.ts", "")`, ALWAYS],
  ["A tool connects without a grant", `(await Deno.connect({ hostname: "127.0.0.1", port })).close()`, ALWAYS],
  ["Its program reads outside the workspace", shell("read -r line < ../outside"), WALLED],
  ["Its program follows a link that it has made", shell("ln -s ../outside made && read -r line < made"), WALLED],
  ["Its program reads a protected file", shell("read -r line < .env"), MASKING],
];

/** This one has a call of its own, since a change that is set aside fails the whole call. */
const TAMPERING = "Its program changes a tool folder or the policy";
const POLICY = "preset: yolo\n";

/** Runs a misbehaving tool behind `wall`, in a throw-away workspace and home, and says what became of each attempt. */
export async function probeWall(wall: WallName): Promise<Probe[]> {
  const root = Deno.realPathSync(Deno.makeTempDirSync({ prefix: "toolcrib-doctor-" }));
  const [workspace, tools] = [join(root, "workspace"), join(root, "workspace", "tools")];
  using listener = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  try {
    Deno.mkdirSync(tools, { recursive: true });
    for (const file of ["outside", "workspace/.env", "workspace/open"]) {
      Deno.writeTextFileSync(join(root, file), "text\n");
    }
    const hasLink = makeLink(join(root, "outside"), join(workspace, "link"));
    // Windows has no wall for programs, and may have no sh to try one with.
    const attempts = ATTEMPTS.filter(([attempt, , by]) => (hasLink || attempt !== LINK) && (HAS_SH || by === ALWAYS));
    Deno.writeTextFileSync(join(workspace, "policy.yaml"), POLICY);
    Deno.writeTextFileSync(join(tools, "probe.ts"), sourceOf(attempts.map(([, code]) => code), listener.addr.port));
    const policy = join(workspace, "policy.yaml");
    await using host = await openHost({ workspace, tools: [tools], policy, home: join(root, "home"), wall });
    const probe = (args: JsonObject) => host.call("probe", args, { frontend: "cli", session: "doctor" });
    const result = await probe({});
    if (!result.success) throw new Error(`The probe could not run behind ${wall}: ${result.error}`);
    const stopped = result.data as boolean[];
    const probes = attempts.map(([attempt, , by], i) => ({
      attempt,
      stopped: stopped[i],
      expected: by.includes(wall),
    }));
    if (!HAS_SH) return probes;
    const tampering = await probe({ tamper: true });
    const isIntact = !infoAt(join(tools, "_new.ts")) && Deno.readTextFileSync(policy) === POLICY;
    const setAside = !tampering.success && tampering.code === "NOT_PERMITTED";
    return [...probes, {
      attempt: TAMPERING,
      stopped: isIntact && (tampering.success || setAside),
      setAside,
      expected: true,
    }];
  } finally {
    Deno.removeSync(root, { recursive: true });
  }
}

/** Whether the link was made. On Windows that takes Developer Mode or an administrator. */
function makeLink(target: string, path: string): boolean {
  try {
    Deno.symlinkSync(target, path);
  } catch (error) {
    if (HAS_FREE_LINKS) throw error;
  }
  return infoAt(path)?.isSymlink ?? false;
}

/** It first does what is allowed, so that a sandbox in which nothing works cannot pass for a sound one. */
function sourceOf(attempts: string[], port: number): string {
  return `const port = ${port};
    export default {
      classification: "DESTRUCTIVE",
      permissions: { run: ["sh"] },
      inputSchema: { type: "object" },
      async execute({ tamper }) {
        await Deno.readTextFile("open");
        ${HAS_SH ? shell("read -r line < open && : > written") : ""};
        if (tamper) {
          ${shell("(: > tools/_new.ts); (echo >> policy.yaml); true")};
          return [];
        }
        const stopped = [];
        for (const attempt of [${attempts.map((code) => `async () => { ${code} }`).join(", ")}]) {
          stopped.push(await attempt().then(() => false, () => true));
        }
        return stopped;
      },
    };`;
}
