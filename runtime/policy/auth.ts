// The policy's `auth` key: which OpenID provider people sign in with, and what their claims give them.
import { isObject, type JsonObject, own } from "../core/json.ts";
import { isLoopback } from "../core/url.ts";
import { clientSecret, scopes } from "./oauth_format.ts";
import { defineShape, described, list, located, SCALAR_SCHEMA, section, type Shape, text } from "./shape.ts";
import { refuse } from "./source.ts";

/** It holds if the claim is this value, or a list that has it. */
export interface ClaimTest {
  claim: string;
  value: string;
}

export interface Auth {
  issuer: string;
  /** The `aud` that an access token must have. */
  audience: string;
  /** The public address of `/mcp`. */
  url: string;
  /** What clients are told to ask for. */
  scopes: string[];
  /** The first of these that a token has identifies the person. */
  subjectClaims: string[];
  /** The first that matches decides. `feature` and `featureName` are as for a `Token`. */
  features: (ClaimTest & { feature: string; featureName: string })[];
  approvers?: ClaimTest[];
  /** Absent if no console is served. */
  console?: ConsoleClient;
}

export interface ConsoleClient {
  clientId: string;
  /** The variable that holds the secret of a confidential client. */
  secretVariable?: string;
  scopes: string[];
}

const DEFAULT_CLIENT_ID = "toolcrib-console";
const DEFAULT_CONSOLE_SCOPES = ["profile", "email"];

/** What is wrong with an address that tokens or keys travel to or from, as a sentence. */
export function addressProblem(address: string): string | undefined {
  const url = URL.parse(address);
  const isSafe = url?.protocol === "https:" || (url?.protocol === "http:" && isLoopback(url.hostname));
  return isSafe ? undefined : "Start it with https://. Plain http works only on loopback.";
}

function plainAddressProblem(address: string): string | undefined {
  return addressProblem(address) ??
    (/[?#\s"\\]|\/\/[^/]*@/.test(address) ? "Leave out any query, fragment, space or user name." : undefined);
}

function required<T extends JsonObject, Key extends keyof T & string>(
  shape: Shape<T>,
  keys: Key[],
): Shape<T & Required<Pick<T, Key>>> {
  return defineShape({ ...shape.schema, required: keys }, (source) => {
    const value = shape(source);
    const missing = keys.filter((key) => value[key] === undefined);
    if (missing.length > 0) refuse(source.at, `${source.at.path} needs ${missing.join(" and ")}.`);
    return value as T & Required<Pick<T, Key>>;
  });
}

function oneOrMore<T>(shape: Shape<T>): Shape<T[]> {
  const several = list(shape);
  return defineShape({ anyOf: [shape.schema, several.schema] }, (source) => {
    if (source.kind !== "list") return [shape(source)];
    if (source.items.length === 0) refuse(source.at, `${source.at.path} is an empty list. Give it at least one entry.`);
    return several(source);
  });
}

const claimName = text("a claim's name");
const TEST = { claim: claimName, value: defineShape(SCALAR_SCHEMA, text("one value")) };
const featureEntry = required(section({ ...TEST, feature: located(text("a feature's name")) }), [
  "claim",
  "value",
  "feature",
]);

const fields = required(
  section({
    issuer: described("The provider, exactly as its tokens name it.", text("a URL", plainAddressProblem)),
    audience: described("The aud of access tokens: usually the public URL of /mcp.", text("a URL or an id")),
    url: described("The public URL of /mcp, if the audience is not that.", text("a URL", plainAddressProblem)),
    scopes: described("The scopes that MCP clients are told to ask for.", scopes),
    subjectClaim: described("The claim that identifies a person for good. Default: sub.", oneOrMore(claimName)),
    features: described("The first entry that matches gives a person their ceiling.", oneOrMore(featureEntry)),
    approvers: described(
      "Who answers the calls that ask. Nobody can then approve their own.",
      oneOrMore(required(section(TEST), ["claim", "value"])),
    ),
    console: described(
      "The provider's client for the console at /console/.",
      section({ clientId: text("an id"), clientSecret, scopes }),
    ),
  }),
  ["issuer", "audience", "features"],
);

/** The features are still as they were written. */
export const auth = defineShape(fields.schema, (source) => {
  const { issuer, audience, url = audience, scopes = [], subjectClaim = ["sub"], features, ...rest } = fields(source);
  if (plainAddressProblem(url)) {
    refuse(source.at, "auth.audience is not an https URL, so auth needs a url: the public address of /mcp.");
  }
  const written = rest.console ?? (rest.approvers && {});
  const console: ConsoleClient | undefined = written && {
    clientId: written.clientId ?? DEFAULT_CLIENT_ID,
    secretVariable: written.clientSecret?.replace(/^\$\{(env:)?|\}$/g, ""),
    scopes: [...new Set(["openid", ...written.scopes ?? DEFAULT_CONSOLE_SCOPES])],
  };
  if (console?.clientId === audience) {
    refuse(source.at, "auth.console.clientId is the same as auth.audience. Register a client for the console alone.");
  }
  return { issuer, audience, url, scopes, subjectClaims: subjectClaim, features, approvers: rest.approvers, console };
});

/** The entry that gives a person their feature, if any does. */
export function featureFor({ features }: Auth, claims: JsonObject): Auth["features"][number] | undefined {
  return features.find((test) => holds(test, claims));
}

export function isApprover({ approvers = [] }: Auth, claims: JsonObject): boolean {
  return approvers.some((test) => holds(test, claims));
}

/** The console is beside `/mcp`. */
export function consoleUrlOf({ url }: Auth): string {
  return new URL("console/", url.replace(/\/+$/, "")).href;
}

/** OAuth writes these claims as one text with spaces. */
export function isScopeClaim(claim: string): boolean {
  return claim === "scope" || claim === "scp";
}

/** A name with dots is a path, unless a claim has that very name, as one that is a URL does. */
export function claimOf(claims: JsonObject, name: string): unknown {
  if (Object.hasOwn(claims, name)) return claims[name];
  return name.split(".").reduce<unknown>((within, key) => isObject(within) ? own(within, key) : undefined, claims);
}

/** Many providers let a person type any address. */
export function isUnverified(claims: JsonObject, claim: string): boolean {
  return claim === "email" && String(claims.email_verified) === "false";
}

function holds({ claim, value }: ClaimTest, claims: JsonObject): boolean {
  if (isUnverified(claims, claim)) return false;
  const found = claimOf(claims, claim);
  const values = isScopeClaim(claim) && typeof found === "string" ? found.split(" ") : [found].flat();
  return values.some((one) => one !== undefined && typeof one !== "object" && String(one) === value);
}
