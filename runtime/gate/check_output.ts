import type { JsonSchema } from "../shared/json.ts";
import { LIMITS } from "../shared/limits.ts";
import type { Manifest } from "../shared/manifest.ts";
import { type Success, ToolError } from "../shared/result.ts";
import { type Checker, checker } from "../shared/schema/check.ts";
import { structureOf } from "../shared/schema/structure.ts";

/** What cutting a result to its limit can break. */
const SIZES = ["minLength", "maxLength", "minItems"];

const checkers = new WeakMap<JsonSchema, { whole: Checker; cut?: Checker }>();

/** The tool's process has checked and cut its result, but runs the tool's code: the host does not take its word. */
export function checkOutput({ outputSchema }: Manifest, result: Success, outputBytes: number): void {
  if (JSON.stringify(result.data).length > outputBytes) {
    throw new ToolError(`The tool's result is over its limit of ${outputBytes} bytes.`, "LIMIT");
  }
  if (result.content && JSON.stringify(result.content).length * 3 / 4 > LIMITS.mediaBytes) {
    throw new ToolError(
      `The tool's images and other content are over the limit of ${LIMITS.mediaBytes} bytes.`,
      "LIMIT",
    );
  }
  if (!outputSchema) return;
  if (!checkers.has(outputSchema)) checkers.set(outputSchema, { whole: checker(structureOf(outputSchema)) });
  const known = checkers.get(outputSchema)!;
  const check = result.notice ? known.cut ??= checker(structureOf(outputSchema, SIZES)) : known.whole;
  const problems = check(result.data);
  if (problems.length === 0) return;
  throw new ToolError(`The tool's result does not fit its outputSchema: ${problems.join(" ")}`, "INVALID_OUTPUT");
}
