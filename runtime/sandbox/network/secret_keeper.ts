// Keeps the host-bound secrets of one process, for as long as that runs. The proxy hands it their hosts' connections.
import { join } from "node:path";
import type { Duplex } from "node:stream";
import type { BoundSecret } from "../../core/manifest.ts";
import { removeIfThere, writePrivateFile } from "../../state/private_file.ts";
import { isListed, splitHost } from "../network_grant.ts";
import { boundValueOf, placeholderOf } from "../secret_values.ts";
import { CertificateAuthority } from "./certificate_authority.ts";
import { ROOTS_VARIABLES } from "./certificate_settings.ts";
import { type InterceptedRoute, type Interception, isLoopback, type Target } from "./egress.ts";
import type { Interceptor } from "./interceptor.ts";
import type { HeldSecret } from "./placeholders.ts";
import { userRoots } from "./user_roots.ts";

/** The authority ends with its process in any case. This is long enough for a server or a job. */
const VALID_MS = 30 * 24 * 3_600_000;

export class SecretKeeper implements Interception, Disposable {
  /** The user's authorities and the process's own. The wall must let it read this file. */
  readonly rootsFile: string;
  /** The placeholders, and what makes programs trust that file. */
  readonly env: Record<string, string>;
  /** Whether a secret is for a loopback host, which must then go through the proxy too. */
  readonly coversLoopback: boolean;
  #interceptor?: Promise<Interceptor>;

  private constructor(
    private readonly secrets: HeldSecret[],
    private readonly authority: CertificateAuthority,
    private readonly roots: string[],
    cache: string,
  ) {
    this.rootsFile = join(cache, "packages", "roots", `${crypto.randomUUID()}.crt`);
    writePrivateFile(this.rootsFile, `${[authority.certificate, ...roots].join("\n")}\n`);
    this.coversLoopback = secrets.some(({ hosts }) => hosts.some((entry) => isLoopback(splitHost(entry).host)));
    this.env = Object.fromEntries([
      ...ROOTS_VARIABLES.map((name) => [name, this.rootsFile]),
      ...secrets.map(({ env }) => [env, placeholderOf(env)]),
    ]);
  }

  /** Throws if a secret is not set. `cache` is toolcrib's cache folder. */
  static async open(secrets: BoundSecret[], cache: string): Promise<SecretKeeper> {
    const held = secrets.map((secret) => ({ ...secret, value: boundValueOf(secret) }));
    return new SecretKeeper(held, await CertificateAuthority.create(VALID_MS), userRoots(), cache);
  }

  covers({ host, port }: Target): boolean {
    return this.secrets.some(({ hosts }) => isListed(hosts, host, port));
  }

  async serve(client: Duplex, first: Uint8Array, route: InterceptedRoute): Promise<void> {
    this.#interceptor ??= import("./interceptor.ts")
      .then(({ Interceptor }) => new Interceptor(this.secrets, this.authority, this.roots));
    await (await this.#interceptor).serve(client, first, route);
  }

  [Symbol.dispose](): void {
    removeIfThere(this.rootsFile);
  }
}
