// The keys that name a service which toolcrib itself connects to: `store` and `webhook`.
import type { Auth } from "./auth.ts";
import { defineShape, section, type Shape } from "./shape.ts";
import { refuse } from "./source.ts";

/** A URL as the policy writes it, or the variable that holds it. */
export type ServiceUrl = { url: string; variable?: undefined } | { variable: string; url?: undefined };

const ONE_VARIABLE = /^\$\{(?:env:)?([A-Za-z_]\w*)\}$/;

export const store = service(["redis", "rediss"], "VALKEY_URL");
export const webhook = service(["https", "http"], "WEBHOOK_URL");

/** Its errors do not quote the value that they found, because the likely mistake is to type a password. */
function service(schemes: string[], example: string): Shape<ServiceUrl> {
  const variableForm = `"\${${example}}"`;
  const url = defineShape({ type: "string" }, (source): ServiceUrl => {
    const { at } = source;
    const text = source.kind === "scalar" ? source.text.trim() : "";
    const [, variable] = ONE_VARIABLE.exec(text) ?? [];
    if (variable) return { variable };
    const parsed = URL.parse(text);
    if (!parsed?.hostname || !schemes.includes(parsed.protocol.slice(0, -1)) || text.includes("${")) {
      const starts = schemes.map((scheme) => `${scheme}://`).join(" or ");
      refuse(at, `${at.path} must start with ${starts}, or be one variable for the whole URL, as in ${variableForm}.`);
    }
    if (parsed.username || parsed.password) {
      refuse(at, `${at.path} holds a login, and tools can read a policy. Name a variable, as in ${variableForm}.`);
    }
    return { url: text };
  });
  const fields = section({ url });
  return defineShape({ ...fields.schema, required: ["url"] }, (source) => {
    const found = source.kind === "map" ? fields(source).url : undefined;
    return found ?? refuse(source.at, `${source.at.path} must be like { url: ${variableForm} }.`);
  });
}

/** Nothing if its variable is not set. */
export function urlOf({ url, variable }: ServiceUrl): string | undefined {
  return variable === undefined ? url : Deno.env.get(variable) || undefined;
}

/** The variables that hold these URLs. They are toolcrib's own, and no tool or server gets them. */
export function serviceVariablesOf(
  { store, webhook, auth }: { store?: ServiceUrl; webhook?: ServiceUrl; auth?: Pick<Auth, "console"> },
): string[] {
  return [store?.variable, webhook?.variable, auth?.console?.secretVariable].filter((name) => name !== undefined);
}

/** The first of `variables` that a server's entry would fill in. Windows ignores the case of their names. */
export function variableUsedBy(server: object, variables: string[]): string | undefined {
  const text = JSON.stringify(server);
  return variables.find((name) => new RegExp(`\\$\\{(env:)?${name}\\b`, "i").test(text));
}
