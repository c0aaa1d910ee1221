import type { Caller } from "../../../calls/caller.ts";
import type { Policy } from "../../../policy/policy.ts";

/** The part of a policy that says who may connect. */
export type AccessPolicy = Pick<Policy, "tokens" | "auth">;

/**
 * Who a request is from. The fields are absent on a loopback server that asks for no token. `feature` is the internal
 * name of the ceiling that the policy generates, and `featureName` is the one in the policy file.
 */
export type Identity = Pick<Caller, "principal" | "person" | "feature" | "featureName">;

/** What a valid bearer token gives. It does not hold the token, so nothing after this point can pass that on. */
export interface Admission {
  identity: Identity;
  /** In milliseconds since 1970. Absent for a token that does not expire. */
  expires?: number;
  /** Whether an edited policy would still give this identity. */
  holdsUnder(policy: AccessPolicy): boolean;
}

/** Checks one kind of bearer token. */
export interface Authenticator {
  /** Gives nothing for a token that is not of its kind. Throws a `Refusal` for one that is, but does not admit. */
  admit(token: string, policy: AccessPolicy): Admission | undefined | Promise<Admission | undefined>;
}
