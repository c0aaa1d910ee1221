import { join } from "node:path";
import type { LogEntry } from "../../calls/caller.ts";
import type { ModuleRunner } from "../../calls/modules.ts";
import type { Waiting } from "../../calls/nested_calls.ts";
import { requireCapability, type RunningCall } from "../../calls/services.ts";
import { codeOnly } from "../../catalog/code_only.ts";
import { canonicalPath } from "../../core/files/canonical_path.ts";
import type { JsonObject } from "../../core/json.ts";
import { LIMITS } from "../../core/limits.ts";
import { type CallResult, failureOf, ToolError } from "../../core/result.ts";
import type { HomeFolders } from "../../state/home.ts";
import { removeIfThere, writePrivateFile } from "../../state/private_file.ts";

/** Runs a caller's text in a fresh sandbox. Nothing is fetched for it, and nothing of it is kept. */
export async function runScript(
  modules: ModuleRunner,
  home: HomeFolders,
  running: RunningCall,
  { code }: JsonObject,
  { signal, deadline }: Waiting,
): Promise<CallResult> {
  const { call } = running;
  requireCapability(call, "script");
  if (typeof code !== "string" || code.length > LIMITS.toolFileBytes) {
    throw new ToolError(`A script is text of at most ${LIMITS.toolFileBytes} characters.`, "INVALID_INPUT");
  }
  if (running.isRunningScript) throw new ToolError("A call runs one script at a time.", "LIMIT");
  running.isRunningScript = true;
  const folder = join(canonicalPath(home.cache), "scripts", crypto.randomUUID());
  const printed: string[] = [];
  const onLog = (entry: LogEntry) =>
    entry.tool === call.subject.name ? printed.push(entry.message) : call.caller.onLog?.(entry);
  try {
    writePrivateFile(join(folder, "script.ts"), asModule(code));
    // The script has a time limit of its own, so the outer call's is paused.
    const { data, notice } = await deadline.hold(() =>
      modules.run({
        name: call.subject.name,
        code: { files: [join(folder, "script.ts")], denoDir: join(folder, "deno") },
        input: [],
        limits: call.spec.limits,
        caller: { ...call.caller, signal, onLog },
        calls: { through: call.through, workspace: call.context.workspace.name },
      })
    );
    return { success: true, data: { result: data, output: [...printed, ...notice ? [notice] : []].join("\n") } };
  } catch (error) {
    const failure = failureOf(error);
    const said = printed.length > 0 ? ` It had printed: ${printed.join("\n").slice(-2000)}` : "";
    return { ...failure, error: failure.error.replaceAll(`file://${folder}/`, "") + said };
  } finally {
    running.isRunningScript = false;
    removeIfThere(folder);
  }
}

const FENCED = /^```\w*(\r?\n[^]*)\n```$/;
const EXPORT = /^[ \t]*export\s/m;
const HEAD_PART = /\s+|\/\/.*|\/\*[^]*?\*\/|(import\b(?!\s*[(.])[^"';]*["'][^"'\n]*["'](?:\s*with\s*\{[^}]*\})?;?)/gy;

/** Models end a script with `return`, which a module cannot. The wrapper adds no line, so that errors give the right one. */
function asModule(given: string): string {
  const code = FENCED.exec(given.trim())?.[1] ?? given;
  if (isModule(code)) return code;
  const last = [...code.slice(0, 10_000).matchAll(HEAD_PART)].findLast(([, isImport]) => isImport);
  const end = last ? last.index + last[0].length : 0;
  return `${code.slice(0, end)};export default async function () {${code.slice(end)}\n}`;
}

/** A script that writes a source file may have `export` in its text without being a module. */
function isModule(code: string): boolean {
  return EXPORT.test(code) && EXPORT.test(codeOnly(code));
}
