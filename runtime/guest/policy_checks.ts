import type { GuestConfig } from "../core/frames.ts";
import type { JsonObject } from "../core/json.ts";
import { type RevealingError, ToolError } from "../core/result.ts";
import type { PolicyChecks } from "../sdk/files.ts";

type AskHost = <Data>(service: "judgeAs" | "readable", input: JsonObject) => Promise<Data>;

/** How `ctx.files` reports a missing path for which it has suggestions. */
const NEAR_NAMES = /^(".*" does not exist\.) Did you mean "(.*?)"\?(?: That name has|$)/s;

/** The members of `ctx.files` that ask the policy, for a call with these arguments. */
export function policyChecks(args: JsonObject, askHost: AskHost): PolicyChecks {
  let given: Set<string> | undefined;
  const judged = new Map<string, Promise<unknown>>();
  return {
    async judgeAs(names) {
      // Rules see only arguments, so a name that the tool came by in another way is not worth a request.
      const isArgument = (name: string) => (given ??= new Set(stringsIn(args))).has(name);
      const pairs = [...names].filter(([name, path]) => name !== path && isArgument(name));
      if (pairs.length === 0) return;
      // A tool that looks a name up twice must not have the user asked twice.
      const key = JSON.stringify(pairs);
      if (!judged.has(key)) judged.set(key, askHost("judgeAs", { names: pairs }));
      await judged.get(key);
    },
    readable: (paths) => paths.length === 0 ? Promise.resolve([]) : askHost("readable", { paths }),
  };
}

/** `error`, less the hints that show a file which the caller may not read. */
export async function withoutDeniedHints(
  error: unknown,
  checks: PolicyChecks,
  { access }: GuestConfig,
): Promise<unknown> {
  if (!(error instanceof ToolError)) return error;
  const { reveals } = error as Partial<RevealingError>;
  // A tool that only reads was approved to show the file that it was asked about.
  if (reveals && access !== "read") {
    const [shown] = await checks.readable([reveals.path]);
    return shown === undefined ? new ToolError(reveals.otherwise, error.code) : error;
  }
  const [, problem, suggested] = NEAR_NAMES.exec(error.message) ?? [];
  if (suggested === undefined) return error;
  const near = suggested.split('" or "');
  const shown = await checks.readable(near);
  if (shown.length === near.length) return error;
  const hint = shown.length > 0 ? ` Did you mean "${shown.join('" or "')}"?` : "";
  return new ToolError(problem + hint, error.code);
}

function* stringsIn(value: unknown): Generator<string> {
  if (typeof value === "string") yield value;
  if (typeof value === "object" && value !== null) { for (const item of Object.values(value)) yield* stringsIn(item); }
}
