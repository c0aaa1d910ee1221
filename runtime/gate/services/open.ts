import type { JsonObject } from "../../shared/json.ts";
import type { CallResult } from "../../shared/result.ts";
import { judgeAgain } from "./judge_again.ts";
import { need, type Serving, type Waiting } from "./serving.ts";

/** Hands a target to the desktop. */
export async function open(serving: Serving, { target: written }: JsonObject, waiting: Waiting): Promise<CallResult> {
  const { call: { site, args }, parts } = serving;
  need(serving.call, "open");
  const [{ targetOf }, { startOpener }] = await Promise.all([import("./open_target.ts"), import("./opener.ts")]);
  const find = () => targetOf(written, site.workspace.path, site.protection);
  const { kind, target, real } = find();
  // Rules saw the target as it was written, and a path has many spellings.
  const argument = Object.keys(args).find((name) => args[name] === written) ?? "target";
  const paths = real === undefined ? undefined : new Map([[target, real]]);
  const judged = await judgeAgain(serving, waiting, { changed: { [argument]: target }, paths });
  if (!judged.success) return judged;
  waiting.signal.throwIfAborted();
  // Looked at again, as the file may have changed while a person was asked.
  await startOpener(find(), {
    workspaces: parts.sites.workspaces.map(({ path }) => path),
    secrets: Object.values(site.policy.secrets).flat(),
  });
  return { success: true, data: { kind, target } };
}
