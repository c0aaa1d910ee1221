import type { PendingLogin } from "../../catalog/mounted/login/flow.ts";
import { type LoginState, LoginStore, takesLogin } from "../../catalog/mounted/login/store.ts";
import { withVariables } from "../../catalog/mounted/variables.ts";
import { ConfigError, messageOf } from "../../core/result.ts";
import { counted, didYouMean } from "../../core/wording.ts";
import type { Server, WebServer } from "../../policy/policy.ts";

export type { PendingLogin };

/** What is known of a server's login without asking the server. It holds no token. */
export interface LoginReport {
  server: string;
  url: string;
  /** "header" is an entry with an `Authorization` of its own, and "unknown" one that lacks a variable. */
  state: LoginState | "header" | "unknown";
  /** False for a login that another policy made, or an entry that has since changed. */
  inPolicy: boolean;
  issuer?: string;
  scope?: string;
  problem?: string;
}

/** The logins to a policy's servers. Nothing here starts a server. */
export class Logins {
  /** Given `whyUntrusted`, no request is made on the policy's word. */
  constructor(
    private readonly servers: Server[],
    private readonly stateFolder: string,
    private readonly whyUntrusted?: string,
  ) {}

  /** The policy's servers that have a URL, and then the other stored logins. */
  list(): LoginReport[] {
    const others = new Map(LoginStore.all(this.stateFolder).map((store) => [store.id, store]));
    const ofPolicy = this.servers.filter((server) => server.transport !== "stdio").map((server): LoginReport => {
      const entry = { server: server.name, url: server.url, inPolicy: true };
      if (!takesLogin(server)) return { ...entry, state: "header" };
      try {
        const store = LoginStore.of(this.stateFolder, server);
        others.delete(store.id);
        return { ...entry, ...detailsOf(store) };
      } catch (error) {
        return { ...entry, state: "unknown", problem: messageOf(error) };
      }
    });
    const ofOthers = [...others.values()].flatMap((store) => {
      const { login } = store;
      return login ? [{ server: login.server, url: login.url, inPolicy: false, ...detailsOf(store) }] : [];
    });
    return [...ofPolicy, ...ofOthers];
  }

  /** The redirect URI that the entry fixes, if it does. */
  redirectUriOf(name: string): string | undefined {
    return this.#entry(name).oauth?.redirectUri;
  }

  async begin(name: string, redirectUri: string): Promise<PendingLogin> {
    const server = this.#entry(name);
    const { beginLogin } = await import("../../catalog/mounted/login/flow.ts");
    return await beginLogin(server, LoginStore.of(this.stateFolder, server), redirectUri);
  }

  /** Ends the entry's login, or with `all` every login of that name. Says what was done. */
  async end(name: string, all: boolean): Promise<string[]> {
    const named = LoginStore.all(this.stateFolder).filter(({ login }) => login?.server === name);
    const isInPolicy = this.servers.some((server) => server.name === name && takesLogin(server));
    const usesEntry = named.length === 0 || (isInPolicy && !(all && this.whyUntrusted));
    const server = usesEntry ? this.#entry(name) : undefined;
    const own = server && LoginStore.of(this.stateFolder, server);
    const others = named.filter(({ id }) => id !== own?.id);

    const { endLogin } = await import("../../catalog/mounted/login/flow.ts");
    const outcomes = own ? [await endLogin(own, clientSecretOf(server))] : [];
    if (all) { for (const store of others) outcomes.push(await endLogin(store)); }
    const lines = outcomes.filter((line) => line !== undefined);
    if (lines.length === 0) lines.push(`This policy has no login to ${name}.`);
    if (all || others.length === 0) return lines;
    return [
      ...lines,
      `Other entries of that name have ${counted(others.length, "login")}. Add --all to end those too.`,
    ];
  }

  #entry(name: string): WebServer {
    const server = this.servers.find((one) => one.name === name);
    if (!server) {
      const hint = didYouMean(name, this.servers.map((one) => one.name)) ||
        ` "toolcrib login" lists those that it has.`;
      throw new ConfigError(`The policy has no server named ${JSON.stringify(name)}.${hint}`);
    }
    if (this.whyUntrusted) throw new ConfigError(`The server ${name} was not contacted: ${this.whyUntrusted}`);
    if (server.transport === "stdio") {
      throw new ConfigError(`The server ${name} is a local program, which takes its keys from the entry's env.`);
    }
    if (takesLogin(server)) return server;
    throw new ConfigError(`The entry of ${name} has an Authorization header. Remove that to use a login instead.`);
  }
}

function detailsOf({ state, login }: LoginStore): Pick<LoginReport, "state" | "issuer" | "scope"> {
  return { state, issuer: login?.metadata.issuer, scope: login?.tokens.scope };
}

/** A missing variable must not keep anyone logged in. */
function clientSecretOf(server: WebServer): string | undefined {
  try {
    return withVariables({ ...server, headers: {} }).oauth?.clientSecret;
  } catch {
    return undefined;
  }
}
