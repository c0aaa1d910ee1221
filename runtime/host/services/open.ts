import { delimiter, dirname, isAbsolute, join } from "node:path";
import type { Call } from "../../calls/call.ts";
import type { Waiting } from "../../calls/nested_calls.ts";
import { requireCapability } from "../../calls/services.ts";
import { keepAliveFor } from "../../core/async.ts";
import { infoAt, realPathOf } from "../../core/files/disk.ts";
import { relativeTo } from "../../core/files/relative_path.ts";
import type { JsonObject } from "../../core/json.ts";
import { openerCommand } from "../../core/opener.ts";
import { type CallResult, ToolError } from "../../core/result.ts";
import type { StepGate } from "../../gate/step_gate.ts";
import { secretVariablesIn } from "../../policy/secret_format.ts";
import { serviceVariablesOf } from "../../policy/service_format.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { type Target, targetOf } from "./open_target.ts";

/** Hands a target to the desktop. */
export async function open(
  stepGate: StepGate,
  workspaces: Workspace[],
  call: Call,
  { target: written }: JsonObject,
  waiting: Waiting,
): Promise<CallResult> {
  const { context, args } = call;
  requireCapability(call, "open");
  const find = () => targetOf(written, context.workspace.path, context.protection);
  const { kind, target, real } = find();
  // Rules saw the target as it was written, and a path has many spellings.
  const argument = Object.keys(args).find((name) => args[name] === written) ?? "target";
  const paths = real === undefined ? undefined : new Map([[target, real]]);
  const judged = await stepGate.handleStep(call, { changed: { [argument]: target }, paths }, waiting);
  if (!judged.success) return judged;
  waiting.signal.throwIfAborted();
  // The target is looked up again, as the file may have changed while a person was asked.
  await startOpener(find(), {
    workspaces: workspaces.map(({ path }) => path),
    secrets: [...secretVariablesIn(context.policy.secrets), ...serviceVariablesOf(context.policy)],
  });
  return { success: true, data: { kind, target } };
}

/** Some openers stay until the application closes. One that has not failed by now is taken to have worked. */
const PATIENCE_MS = 2000;

/** Starts the platform's opener with the user's environment, less the variables named in `secrets`. */
async function startOpener(
  target: Target,
  { workspaces, secrets }: { workspaces: string[]; secrets: string[] },
): Promise<void> {
  const [name, ...args] = openerCommand(target);
  // Whoever writes in a workspace must not choose the opener, nor the programs that it starts in turn.
  const isOutside = (path: string) => {
    const real = isAbsolute(path) ? realPathOf(path) : undefined;
    return real !== undefined &&
      workspaces.every((root) => [path, real].every((one) => relativeTo(root, one) === undefined));
  };
  const folders = (Deno.env.get("PATH") ?? "").split(delimiter).filter(isOutside);
  const program = folders.map((folder) => join(folder, name))
    .find((file) => isOutside(file) && infoAt(realPathOf(file)!)?.isFile);
  if (!program) throw new ToolError(`Nothing can be opened: ${name} is not on the PATH, outside the workspace.`);

  const kept = Object.entries(Deno.env.toObject()).filter(([key]) =>
    !secrets.includes(key) && !/^(path$|OTEL_)/i.test(key)
  );
  const child = new Deno.Command(program, {
    args,
    // An application's name is also looked up in the working directory.
    cwd: dirname(program),
    clearEnv: true,
    env: { ...Object.fromEntries(kept), PATH: folders.join(delimiter) },
    stdin: "null",
    stdout: "null",
    stderr: "null",
    detached: true,
  }).spawn();
  const waited = Promise.withResolvers<undefined>();
  const timer = setTimeout(() => waited.resolve(undefined), PATIENCE_MS);
  const status = await Promise.race([child.status, waited.promise]);
  clearTimeout(timer);
  if (!status) return keepAliveFor(child, false);
  if (status.success) return;
  const quoted = JSON.stringify(target.target);
  const ended = `${name} ended with status ${status.code}`;
  throw target.kind === "application"
    ? new ToolError(`${quoted} is not in the workspace, and no such application started (${ended}).`, "NOT_FOUND")
    : new ToolError(`${quoted} was not opened (${ended}). There may be no desktop, or no application for it.`);
}
