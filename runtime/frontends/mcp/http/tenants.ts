import type { Limits } from "../../../core/limits.ts";
import type { AccessPolicy, Admission, Identity } from "./authenticator.ts";
import type { Tenant } from "./tenant.ts";

const SWEEP_MS = 60_000;

interface Entry {
  tenant: Tenant;
  /** The tenant's sessions hold this object. */
  identity: Identity;
  /** That of its latest request. */
  admission: Admission;
  lastUsed: number;
}

export interface TenantsOptions {
  limits: Limits;
  create(identity: Identity, key: string): Tenant;
  /** Called when the last tenant of a principal has closed. */
  onLeft(principal: string): Promise<void>;
}

/** A tenant for each caller. A static token keeps its own, and a person's ends when they have stayed away. */
export class Tenants {
  readonly #entries = new Map<string, Entry>();
  readonly #idleMs: number;
  readonly #sweep: ReturnType<typeof setInterval>;

  constructor(private readonly options: TenantsOptions) {
    this.#idleMs = options.limits.httpIdleMinutes * 60_000;
    this.#sweep = setInterval(() => this.#expire(), Math.min(SWEEP_MS, this.#idleMs));
  }

  get all(): Tenant[] {
    return Array.from(this.#entries.values(), ({ tenant }) => tenant);
  }

  of(admission: Admission): Tenant {
    const { identity } = admission;
    // The key includes the feature, so a caller who is moved to another feature gets a new tenant.
    const key = JSON.stringify([identity.principal, identity.feature, identity.featureName]);
    const known = this.#entries.get(key) ?? { tenant: this.options.create(identity, key), identity };
    // A person whose name changes keeps their sessions.
    if (known.identity.person) Object.assign(known.identity.person, identity.person);
    this.#entries.set(key, { ...known, admission, lastUsed: Date.now() });
    return known.tenant;
  }

  /** Ends the sessions and calls of those whom `policy` no longer admits. */
  async closeRevoked(policy: AccessPolicy): Promise<void> {
    await this.#closeIf(({ admission }) => !admission.holdsUnder(policy));
  }

  async releaseIfGone(principal: string): Promise<void> {
    const isHere = this.#entries.values().some(({ identity }) => identity.principal === principal);
    if (!isHere) await this.options.onLeft(principal);
  }

  async close(): Promise<void> {
    clearInterval(this.#sweep);
    await Promise.all(this.all.map((tenant) => tenant.close()));
  }

  #expire(): void {
    for (const entry of this.#entries.values()) {
      entry.tenant.expireSessions();
      if (entry.tenant.has("requests")) entry.lastUsed = Date.now();
    }
    this.#closeIf((entry) => this.#hasLeft(entry)).catch(() => {});
  }

  /** An open stream keeps a tenant only for as long as its token is valid. */
  #hasLeft({ tenant, admission: { expires }, lastUsed }: Entry): boolean {
    if (expires === undefined || Date.now() - lastUsed <= this.#idleMs) return false;
    return !tenant.has("streams") || expires < Date.now();
  }

  async #closeIf(isOver: (entry: Entry) => boolean): Promise<void> {
    for (const [key, entry] of this.#entries) {
      if (!isOver(entry)) continue;
      this.#entries.delete(key);
      await entry.tenant.close();
      if (entry.identity.principal !== undefined) await this.releaseIfGone(entry.identity.principal);
    }
  }
}
