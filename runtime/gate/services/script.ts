import { join } from "node:path";
import type { JsonObject } from "../../shared/json.ts";
import { LIMITS } from "../../shared/limits.ts";
import { removeIfThere, writePrivateFile } from "../../shared/private_file.ts";
import { type CallResult, failureOf, ToolError } from "../../shared/result.ts";
import type { LogEntry } from "../caller.ts";
import { realPlaceOf } from "../../shared/files/real_place.ts";
import { need, type Serving, type Waiting } from "./serving.ts";

const running = new WeakSet<Serving>();

/** Runs a caller's text in a fresh sandbox. Nothing is fetched for it, and nothing of it is kept. */
export async function script(
  serving: Serving,
  { code }: JsonObject,
  { signal, deadline }: Waiting,
): Promise<CallResult> {
  const { call, parts } = serving;
  need(call, "script");
  if (typeof code !== "string" || code.length > LIMITS.toolFileBytes) {
    throw new ToolError(`A script is text of at most ${LIMITS.toolFileBytes} characters.`, "INVALID_INPUT");
  }
  if (running.has(serving)) throw new ToolError("A call runs one script at a time.", "LIMIT");
  running.add(serving);
  const folder = join(realPlaceOf(parts.home.cache), "scripts", crypto.randomUUID());
  const printed: string[] = [];
  const onLog = (entry: LogEntry) =>
    entry.tool === call.subject.name ? printed.push(entry.message) : call.caller.onLog?.(entry);
  try {
    const [{ asModule }, { runModule }] = await Promise.all([import("./script_module.ts"), import("../run_module.ts")]);
    writePrivateFile(join(folder, "script.ts"), asModule(code));
    // The script has a clock of its own, which stops for people.
    const { data, notice } = await deadline.hold(() =>
      runModule(parts, {
        name: call.subject.name,
        code: { files: [join(folder, "script.ts")], denoDir: join(folder, "deno") },
        input: [],
        limits: call.job.limits,
        caller: { ...call.caller, signal, onLog },
        calls: { through: call.through, workspace: call.site.workspace.name },
      })
    );
    return { success: true, data: { result: data, output: [...printed, ...notice ? [notice] : []].join("\n") } };
  } catch (error) {
    const failure = failureOf(error);
    const said = printed.length > 0 ? ` It had printed: ${printed.join("\n").slice(-2000)}` : "";
    return { ...failure, error: failure.error.replaceAll(`file://${folder}/`, "") + said };
  } finally {
    running.delete(serving);
    removeIfThere(folder);
  }
}
