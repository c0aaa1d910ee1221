// The logins to mounted servers, as the state folder keeps them. Nothing here uses the network.
import { join } from "node:path";
import type { AuthorizationServerMetadata, OAuthClientInformationMixed } from "@modelcontextprotocol/client";
import { LIMITS } from "../../../core/limits.ts";
import { ToolError } from "../../../core/result.ts";
import { idOf } from "../../../core/sha256.ts";
import type { Server, WebServer } from "../../../policy/policy.ts";
import { lockFile } from "../../../state/file_lock.ts";
import { RecordFolder } from "../../../state/private_file.ts";
import { withVariables } from "../variables.ts";

const VERSION = 1;

export interface Tokens {
  access: string;
  refresh?: string;
  /** The scopes that were granted. */
  scope?: string;
  /** In milliseconds since 1970. Both are absent if the authorization server gave no lifetime. */
  refreshAt?: number;
  expiresAt?: number;
}

export interface Login {
  /** Differs for each login, and stays the same through its refreshes. */
  session: string;
  server: string;
  /** As the entry writes it, since a variable in it may hold a secret. */
  url: string;
  resource: string;
  /** As it was at the login. Tokens go to these endpoints only, whatever the server names later. */
  metadata: AuthorizationServerMetadata;
  /** The host names that may have a private address: the server's, and that of an issuer that the entry names. */
  namedHosts: string[];
  /** A secret from the entry's variable is not stored. */
  client: OAuthClientInformationMixed;
  /** The scopes that were asked for. */
  scope?: string;
  tokens: Tokens;
}

/** What the server has said that it needs, for the next login to use. */
export interface Challenge {
  scope?: string;
  resourceMetadataUrl?: string;
}

/** "none" is a server that has no login, and has not asked for one. */
export type LoginState = "active" | "needs scopes" | "expired" | "needed" | "none";

/** The place of one login. Each step reads the disk, since other processes share it. */
export class LoginStore {
  readonly #logins: RecordFolder<Login>;
  readonly #challenges: RecordFolder<Challenge>;

  private constructor(private readonly stateFolder: string, readonly id: string) {
    this.#logins = loginsIn(stateFolder);
    this.#challenges = new RecordFolder(join(stateFolder, "logins", "challenges"), VERSION);
  }

  /** An entry with another name, URL, client or issuer has another place. Throws if one of them lacks a variable. */
  static of(stateFolder: string, server: WebServer): LoginStore {
    const { clientId, issuer } = server.oauth ?? {};
    const { name, url, oauth } = withVariables({ ...server, headers: {}, oauth: { clientId, issuer } });
    const identity = [name, URL.parse(url)?.href ?? url, oauth?.clientId, oauth?.issuer];
    return new LoginStore(stateFolder, idOf(JSON.stringify(identity)));
  }

  /** Those of every workspace. */
  static all(stateFolder: string): LoginStore[] {
    return loginsIn(stateFolder).list().map(({ id }) => new LoginStore(stateFolder, id));
  }

  get login(): Login | undefined {
    const stored = this.#logins.get(this.id);
    return typeof stored?.tokens?.access === "string" && stored.metadata && stored.client ? stored : undefined;
  }

  get challenge(): Challenge | undefined {
    return this.#challenges.get(this.id);
  }

  get state(): LoginState {
    const { login, challenge } = this;
    if (!login) return challenge ? "needed" : "none";
    if (hasExpired(login.tokens) && !login.tokens.refresh) return "expired";
    return challenge?.scope ? "needs scopes" : "active";
  }

  /** Hold this to change a login. A refresh token that two processes send is taken for stolen, and revoked. */
  async lock(): Promise<Disposable> {
    const waitMs = 2 * LIMITS.loginRequestMs;
    const lock = await lockFile(join(this.stateFolder, "locks", `login-${this.id}.lock`), waitMs);
    if (!lock) throw new ToolError("Another toolcrib is taking too long to renew the login. Try again.", "TIMEOUT");
    return lock;
  }

  saveLogin(login: Login | undefined): void {
    if (login) this.#logins.put(this.id, login);
    else this.#logins.remove(this.id);
  }

  saveChallenge(challenge: Challenge | undefined): void {
    if (challenge) this.#challenges.put(this.id, challenge);
    else this.#challenges.remove(this.id);
  }
}

function loginsIn(stateFolder: string): RecordFolder<Login> {
  return new RecordFolder(join(stateFolder, "logins"), VERSION);
}

export function hasExpired({ expiresAt = Infinity }: Tokens): boolean {
  return Date.now() >= expiresAt;
}

/** An entry that sets `Authorization` itself keeps to that. */
export function takesLogin(server: Server): server is WebServer {
  return server.transport !== "stdio" && !Object.keys(server.headers).some((name) => /^authorization$/i.test(name));
}

export function loginAdvice({ name }: Server): string {
  return `Run "toolcrib login ${name}" in a terminal.`;
}
