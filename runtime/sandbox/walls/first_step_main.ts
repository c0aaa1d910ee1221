// Usage: first_step_main.ts STEP DENO_DIR ARGS... -- COMMAND...
// A step throws if it cannot confine the process, and then the command never runs.
import { makeMounts } from "./bulk_mounts.ts";
import { exec, type Libc, openLibc, type StepName } from "./first_step.ts";
import { enterLandlock } from "./landlock.ts";

const STEPS: Record<StepName, (libc: Libc, args: string[]) => void> = { landlock: enterLandlock, mounts: makeMounts };

const separator = Deno.args.indexOf("--");
const [step, denoDir, ...args] = Deno.args.slice(0, separator);
const libc = openLibc().symbols;
STEPS[step as StepName](libc, args);
exec(libc, Deno.args.slice(separator + 1), denoDir);
