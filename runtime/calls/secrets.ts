// Checks a call's secrets before anyone is asked about it, since a server's "401" would not say what is wrong.
import { isObject } from "../core/json.ts";
import { type BoundSecret, type HttpTemplate, PLACEHOLDER } from "../core/manifest.ts";
import { type CallResult, ToolError } from "../core/result.ts";
import { forTool } from "../policy/policy.ts";
import { boundValueOf, requiredValueOf } from "../sandbox/secret_values.ts";
import type { Call } from "./call.ts";

/** Throws if a secret that the call must have is missing, or could not reach its host. */
export function checkSecrets({ spec: { grants, code }, context, tool }: Call): void {
  const secrets = forTool(context.policy.secrets, tool.manifest.name) ?? [];
  const { mounted } = tool.manifest;
  for (const secret of secrets.filter((one) => typeof one !== "string")) {
    if (grants.env.includes(secret.env)) requiredValueOf(secret.env);
    if (!mounted) continue;
    const advice = `One process serves all its tools, so list it under secrets.${mounted.server}.`;
    throw new ToolError(`${secret.env} cannot be given to one tool of a server. ${advice}`, "NOT_PERMITTED");
  }
  const [template] = code.template ?? [];
  for (const secret of grants.boundSecrets ?? []) {
    boundValueOf(secret);
    if (template?.kind === "http") checkPlace(template, secret);
  }
}

function checkPlace({ url, headers, body }: HttpTemplate, { env, header }: BoundSecret): void {
  const isIn = (text: string) => [...text.matchAll(PLACEHOLDER)].some(([, dollar, name]) => dollar && name === env);
  const refuse = (place: string, remedy: string) => {
    const problem = `The template puts ${env} in ${place}, but a secret with hosts goes only into its own header.`;
    throw new ToolError(`${problem} In the policy's secrets, ${remedy}.`, "NOT_PERMITTED");
  };
  if (isIn(url) || isIn(JSON.stringify(body ?? ""))) refuse("its URL or body", "give it as a bare name");
  const other = Object.keys(headers).find((name) => name.toLowerCase() !== header && isIn(headers[name]));
  if (other) refuse(`the header ${other}`, `give it "header: ${other}"`);
}

/** A secret that is given as a bare name may be unset. If the call or its command fails, that may be the cause. */
export function unsetSecretNotices({ spec }: Call, result: CallResult): string[] {
  if (result.success && !(spec.grants.run.length > 0 && isObject(result.data) && result.data.status)) return [];
  const unset = spec.grants.env.filter((name) => !Deno.env.get(name));
  return unset.length > 0
    ? [`The policy's secrets give it ${unset.join(", ")}, which toolcrib's environment lacks.`]
    : [];
}
