// What replicas ask of each other at /replica, on their own account: about jobs, and about the skills that are active.
import { timingSafeEqual } from "node:crypto";
import { json } from "node:stream/consumers";
import type { JobQuery } from "../../../../calls/jobs.ts";
import type { JobInfo, JobPage } from "../../../../core/frames.ts";
import { LIMITS } from "../../../../core/limits.ts";
import { ToolError } from "../../../../core/result.ts";
import { sha256 } from "../../../../core/sha256.ts";
import type { Host } from "../../../../host/host.ts";
import type { Exchange } from "../exchange.ts";
import { Refusal } from "../refusal.ts";
import type { Peer, Registry } from "./registry.ts";
import type { Relay } from "./relay.ts";

export const PEER_PATH = "/replica";

/** How long a peer has to answer, beyond the time for which it is asked to wait. */
const ANSWER_MS = 10_000;

type Activation = [session: string, skill: string];

interface Requests {
  listJobs: { sends: Pick<JobQuery, "owner" | "scope">; gets: JobInfo[] };
  followJob: { sends: JobQuery; gets: JobPage | null };
  listSkills: { sends: null; gets: Activation[] };
  activate: { sends: Activation; gets: null };
}

type Sent = { [Kind in keyof Requests]: { kind: Kind; sends: Requests[Kind]["sends"] } }[keyof Requests];

export class PeerRequests {
  /** The sessions that span the replicas and have activated a skill. */
  readonly #skilled = new Set<string>();

  constructor(private readonly host: Host, private readonly registry: Registry, private readonly relay: Relay) {
    host.shareJobs({
      list: async (whose, signal) => (await Promise.all(this.#askAll("listJobs", whose, signal))).flat(),
      follow: (query, signal) => firstFound(this.#askAll("followJob", query, signal)),
    });
  }

  /** Activates a skill on the other replicas. One that does not answer goes without it. */
  async spreadSkill(session: string, skill: string): Promise<void> {
    this.#skilled.add(session);
    await Promise.allSettled(this.#askAll("activate", [session, skill]));
  }

  /** Activates the skills that were activated before this replica started. */
  async catchUp(): Promise<void> {
    const activations = await Promise.any(this.#askAll("listSkills", null)).catch(() => []);
    if (activations.length > 0) await this.host.settled();
    for (const activation of activations) this.#activate(activation);
  }

  /** Throws a `Refusal` unless the request is a replica's. */
  async answer({ request, incoming }: Exchange): Promise<Response> {
    const digestOf = (text: string) => new TextEncoder().encode(sha256(text));
    const offered = digestOf(request.headers.get("authorization") ?? "");
    if (!timingSafeEqual(offered, digestOf(`Bearer ${this.registry.own.secret}`))) {
      throw new Refusal(404, "There is nothing here. MCP is at /mcp.");
    }
    return Response.json(await this.#serve(await json(incoming) as Sent, request.signal) ?? null);
  }

  async #serve({ kind, sends }: Sent, signal: AbortSignal): Promise<unknown> {
    const { host } = this;
    if (kind === "listJobs") return host.listJobs(sends);
    if (kind === "followJob") return await host.followJob(sends, signal);
    if (kind === "activate") return this.#activate(sends);
    return [...this.#skilled].flatMap((session) => host.activeSkills(session).map(({ name }) => [session, name]));
  }

  #activate([session, skill]: Activation): void {
    if (!this.host.skills().some(({ name }) => name === skill)) return;
    this.#skilled.add(session);
    this.host.activate(session, skill);
  }

  #askAll<Kind extends keyof Requests>(
    kind: Kind,
    sends: Requests[Kind]["sends"],
    cancelled?: AbortSignal,
  ): Promise<Requests[Kind]["gets"]>[] {
    const timeOut = AbortSignal.timeout(ANSWER_MS + (kind === "followJob" ? LIMITS.jobWaitMs : 0));
    const signal = AbortSignal.any([timeOut, ...cancelled ? [cancelled] : []]);
    const bytes = new TextEncoder().encode(JSON.stringify({ kind, sends }));
    return this.registry.peers().map((peer) => this.#ask(peer, bytes, signal) as Promise<Requests[Kind]["gets"]>);
  }

  async #ask(peer: Peer, bytes: Uint8Array, signal: AbortSignal): Promise<unknown> {
    const headers = { authorization: `Bearer ${peer.secret}` };
    try {
      const incoming = await this.relay.send(peer, { method: "POST", path: PEER_PATH, headers, bytes, signal });
      const answer = await json(incoming);
      if (incoming.statusCode === 200) return answer;
    } catch {
      // The cause is the same to the caller, and `Relay` has reported an address that does not work.
    }
    throw new ToolError(`The replica ${peer.name} does not answer, and may have jobs of yours. Try again shortly.`);
  }
}

/** The first answer that is not `null`, without waiting for the rest. If there is none, a failure is passed on. */
function firstFound<T>(answers: Promise<T | null>[]): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    const settled = answers.map((answer) => answer.then((found) => void (found !== null && resolve(found))));
    Promise.allSettled(settled).then(() => Promise.all(settled)).then(() => resolve(undefined), reject);
  });
}
