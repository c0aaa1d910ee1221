import { installation } from "../installation.ts";
import type { BulkMount } from "./bulk_mounts.ts";
import type { LandlockPlan } from "./landlock_calls.ts";
import type { Start } from "./wall.ts";

export interface Plan {
  /** Without it, the step makes mounts. */
  landlock?: LandlockPlan;
  /** What the command gets in place of the step's own settings. */
  env: Record<string, string>;
}

const OPTIONS = ["--no-config", "--no-lock", "--no-npm", "--no-remote", "--quiet", "--allow-ffi"];

/** `start`, behind a Deno that confines itself and then becomes it. That Deno keeps its cache in `scratch`. */
export function afterFirstStep({ command, env }: Start, scratch: string, work: LandlockPlan | BulkMount[]): Start {
  const { deno, landlock: main } = installation();
  const plan: Plan = { landlock: Array.isArray(work) ? undefined : work, env: { DENO_DIR: env.DENO_DIR } };
  const mounts = Array.isArray(work) ? work : [];
  return {
    command: [deno, "run", ...OPTIONS, main, JSON.stringify(plan), ...mounts, "--", ...command],
    env: { ...env, DENO_DIR: scratch },
  };
}
