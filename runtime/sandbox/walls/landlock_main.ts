// The first step of a process under Landlock: `landlock_main.ts PLAN COMMAND...`. It keeps its pipes and its process ID.
import { confineAndBecome } from "./landlock_calls.ts";

const [plan, ...command] = Deno.args;
confineAndBecome(JSON.parse(plan), command);
