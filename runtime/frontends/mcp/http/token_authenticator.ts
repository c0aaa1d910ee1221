import { createHash, timingSafeEqual } from "node:crypto";
import type { Token } from "../../../policy/policy.ts";
import type { AccessPolicy, Admission, Authenticator } from "./authenticator.ts";

const SHORTEST_TOKEN = 16;

/** Admits the policy's own tokens, whose values are in the environment. */
export class TokenAuthenticator implements Authenticator {
  admit(given: string, policy: AccessPolicy): Admission | undefined {
    // Every token is compared, by digests of equal length, so that timing reveals nothing about any of them.
    const offered = digest(given);
    const [token] = soundTokens(policy).filter((token) => timingSafeEqual(offered, digest(valueOf(token))));
    if (!token) return undefined;
    const { name, feature, featureName } = token;
    return {
      identity: { principal: name, feature, featureName },
      holdsUnder: (edited) => soundTokens(edited).some((one) => one.name === name && one.featureName === featureName),
    };
  }
}

/** A sentence for each token that cannot be used. */
export function tokenProblems(tokens: Token[]): string[] {
  return tokens.flatMap((token) => problemWith(token, tokens) ?? []);
}

function soundTokens({ tokens }: AccessPolicy): Token[] {
  return tokens.filter((token) => problemWith(token, tokens) === undefined);
}

function problemWith(token: Token, all: Token[]): string | undefined {
  const value = valueOf(token);
  const subject = `The token "${token.name}" is read from ${token.variable}, which`;
  const advice = "Set it to the output of: openssl rand -hex 32";
  if (value === "") return `${subject} is not set. ${advice}`;
  if (value.length < SHORTEST_TOKEN) return `${subject} has fewer than ${SHORTEST_TOKEN} characters. ${advice}`;
  if (/[^!-~]/.test(value)) return `${subject} has a space or a character that a header cannot carry. ${advice}`;
  const twin = all.find((other) => other !== token && valueOf(other) === value);
  return twin && `${subject} has the same value as the token "${twin.name}". Give each its own.`;
}

function valueOf({ variable }: Token): string {
  return Deno.env.get(variable)?.trim() ?? "";
}

function digest(text: string): Uint8Array {
  return createHash("sha256").update(text).digest();
}
