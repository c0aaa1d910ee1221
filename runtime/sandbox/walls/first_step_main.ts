// The first step of a process whose wall needs system calls: `first_step_main.ts PLAN... -- COMMAND...`. The plan is JSON,
// and its mounts follow it as words of their own. The process keeps its pipes and its ID when it becomes the command.
import { type BulkMount, mountAndBecome } from "./bulk_mounts.ts";
import type { Plan } from "./first_step.ts";
import { confineAndBecome } from "./landlock_calls.ts";

const end = Deno.args.indexOf("--");
const [json, ...mounts] = Deno.args.slice(0, end);
const command = Deno.args.slice(end + 1);
const { landlock, env }: Plan = JSON.parse(json);
if (landlock) confineAndBecome(landlock, env, command);
else mountAndBecome(mounts as BulkMount[], env, command);
