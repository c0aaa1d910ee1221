import { ConfigError } from "../../core/result.ts";
import { didYouMean } from "../../core/wording.ts";
import type { RuntimeOptions } from "./types.ts";

const OPTIONS = ["workspace", "vault", "tools", "policy", "feature", "home", "confirm", "ask", "notify"];

/** The options as a plain object, with those that they inherit. Throws if one is unknown. */
export function knownOptions(options: RuntimeOptions): RuntimeOptions {
  const unknown = Object.keys(options).find((key) => !OPTIONS.includes(key));
  if (unknown) throw new ConfigError(`createRuntime has no option "${unknown}".${didYouMean(unknown, OPTIONS)}`);
  return Object.fromEntries(OPTIONS.map((name) => [name, options[name as keyof RuntimeOptions]]));
}
