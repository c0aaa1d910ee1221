import type { LoginReport } from "../../host/admin/logins.ts";

/** A login's state in words, with the command that would mend it. */
export function loginInWords({ server, state, scope, problem, inPolicy }: LoginReport): string {
  if (!inPolicy) return `${state === "expired" ? "expired" : "logged in"}, for an entry that is not in this policy`;
  const advice = `run "toolcrib login ${server}"`;
  return {
    active: `logged in${scope ? ` (${scope})` : ""}`,
    "needs scopes": `needs more scopes: ${advice}`,
    expired: `expired: ${advice}`,
    needed: `needs a login: ${advice}`,
    none: "not logged in",
    header: "uses the entry's Authorization header",
    unknown: problem ?? "",
  }[state];
}
