import { createHash, timingSafeEqual } from "node:crypto";
import { ConfigError } from "../../../core/result.ts";
import type { Host } from "../../../host/host.ts";
import type { Token } from "../../../policy/policy.ts";
import { type Address, isLoopback } from "./address.ts";
import { Refusal } from "./refusal.ts";

const SHORTEST_TOKEN = 16;

/** Who a request is from. The fields are absent on a loopback server without tokens. */
export interface Identity {
  principal?: string;
  /** The internal name of the feature that the policy generates to cap this token's permissions. */
  feature?: string;
  /** The feature that the policy file names for the token. */
  featureName?: string;
}

/** Identifies callers by the policy's bearer tokens, which it looks up again for each request. */
export class TokenAuthenticator {
  /** Once true this stays true, so that removing the last token from the policy does not open the server to all. */
  #needsToken = false;
  /** Called for each request that is rejected for a missing or wrong token. */
  onRefusal: (address: string, reason: string) => void = () => {};

  private constructor(private readonly host: Host) {}

  /** Throws a `ConfigError` if a token is invalid, or if the address needs tokens and there are none. */
  static async open(host: Host, { hostname }: Address, feature: string | undefined): Promise<TokenAuthenticator> {
    const authenticator = new TokenAuthenticator(host);
    const tokens = await authenticator.#tokens();
    const problems = tokens.flatMap((token) => problemWith(token, tokens) ?? []);
    if (problems.length > 0) throw new ConfigError(problems.join("\n"));
    if (tokens.length === 0 && !isLoopback(hostname)) {
      throw new ConfigError(
        `${hostname} is not a loopback address, so the policy needs tokens: { NAME: { env: VARIABLE, feature: FEATURE } }.`,
      );
    }
    if (tokens.length > 0 && feature !== undefined) {
      throw new ConfigError("Each of the policy's tokens names its own feature. Leave out --feature.");
    }
    return authenticator;
  }

  /** Returns who sent the `Authorization` header. Throws a `Refusal` if it holds no valid token. */
  async identify(authorization: string | null, address = "unknown"): Promise<Identity> {
    const tokens = await this.#validTokens();
    if (!this.#needsToken) return {};
    const [, given] = /^Bearer +(\S+)$/i.exec(authorization ?? "") ?? [];
    if (given === undefined) {
      this.onRefusal(address, "No bearer token was sent.");
      throw new Refusal(401, 'This server needs the header "Authorization: Bearer TOKEN".');
    }
    // Every token is compared, by digests of equal length, so that timing reveals nothing about any of them.
    const offered = digest(given);
    const [token] = tokens.filter((token) => timingSafeEqual(offered, digest(valueOf(token))));
    if (token) return identityOf(token);
    const reason = "The bearer token is not one of this server's.";
    this.onRefusal(address, reason);
    throw new Refusal(401, reason);
  }

  /** Every identity that `identify` could return now. */
  async validIdentities(): Promise<Identity[]> {
    const tokens = await this.#validTokens();
    return this.#needsToken ? tokens.map(identityOf) : [{}];
  }

  async #validTokens(): Promise<Token[]> {
    const tokens = await this.#tokens().catch(() => {
      throw new Refusal(503, "The server's policy is not valid at the moment. The server's log says why.");
    });
    return tokens.filter((token) => problemWith(token, tokens) === undefined);
  }

  async #tokens(): Promise<Token[]> {
    const tokens = await this.host.tokens();
    this.#needsToken ||= tokens.length > 0;
    return tokens;
  }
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

function identityOf({ name, feature, featureName }: Token): Identity {
  return { principal: name, feature, featureName };
}
