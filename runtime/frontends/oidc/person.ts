import { aliasOf } from "../../approvals/approvers.ts";
import type { Person } from "../../calls/caller.ts";
import type { JsonObject } from "../../core/json.ts";
import { printableLine } from "../../core/printable.ts";
import { idOf } from "../../core/sha256.ts";
import { type Auth, claimOf, isUnverified } from "../../policy/auth.ts";
import { InvalidToken } from "./provider.ts";

/** OpenID Connect's own limit for a subject. */
const LONGEST = 255;
const NAME_CLAIMS = ["email", "preferred_username", "upn", "name", "sub"];
const ALIAS_CLAIMS = ["sub", "oid", "uid", "email", "preferred_username", "upn"];

/**
 * The principal comes from the issuer and the subject, so it stays when an address changes, and is not handed on with
 * the provider. It has a colon, which the name of a static token cannot. Throws `InvalidToken` without a subject.
 * With `isPairwise`, the same person may have another `sub` in the console.
 */
export function personOf(
  claims: JsonObject,
  { issuer, subjectClaims }: Auth,
  { isPairwise = false } = {},
): { principal: string; person: Person } {
  const texts = (names: string[]) => names.map((name) => claimOf(claims, name)).filter(isId).map(String);
  const [subject] = texts(subjectClaims);
  if (subject === undefined || subject.length > LONGEST) {
    throw new InvalidToken(`The token has no usable ${subjectClaims.join(" or ")} claim, so it names nobody.`);
  }
  const [name = subject] = texts(NAME_CLAIMS);
  const aliases = [...new Set([...subjectClaims, ...ALIAS_CLAIMS])].flatMap((claim) => {
    const mayVary = (claim === "sub" && isPairwise) || isUnverified(claims, claim);
    return texts([claim]).map((value) => aliasOf(value, mayVary ? undefined : claim));
  });
  return {
    principal: `user:${idOf(issuer).slice(0, 8)}:${subject}`,
    person: { name: printableLine(name.slice(0, LONGEST).toWellFormed()), aliases },
  };
}

function isId(value: unknown): boolean {
  return (typeof value === "string" && value !== "") || Number.isSafeInteger(value);
}
