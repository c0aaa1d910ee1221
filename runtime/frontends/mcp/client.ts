// What the server can tell of its client: its name, its habits, and how long it waits for a reply.
import type { Patience } from "../../calls/caller.ts";
import { isObject, own } from "../../core/json.ts";
import { LIMITS } from "../../core/limits.ts";

/** The part of a time-out that may be spent waiting. The rest is for the tool and the reply. */
const WAITING_SHARE = 0.8;
const TIMED_OUT = /time[ds]?[ _-]?out|deadline/i;

/** The other end of a connection, as it describes itself. */
export interface Peer {
  client?: string;
  revision?: string;
}

/** What is particular to a client. Its name is unchecked, so no habit may let a call do more. */
interface Habits {
  /** It declines every form when its own approvals are switched off. */
  declinesUnasked?: boolean;
  /** It shows a model nothing else of a result that has structured content, and does not require that content. */
  dropsMedia?: boolean;
  /** How long it waits for a reply, where that is known to be more than a minute. */
  timeOutMs?: number;
}

const HABITS: Record<string, Habits> = {
  "codex-mcp-client": { declinesUnasked: true, dropsMedia: true },
  "gemini-cli-mcp-client": { timeOutMs: 600_000 },
  // It waits for as long as progress comes.
  opencode: { timeOutMs: 600_000 },
};

export function habitsOf({ client = "" }: Peer): Habits {
  return own(HABITS, client) ?? {};
}

export function clientName(clientInfo: unknown): string | undefined {
  return isObject(clientInfo) && typeof clientInfo.name === "string" ? clientInfo.name : undefined;
}

/**
 * The protocol does not tell a client's time-out. Most give up after a minute, whether or not progress comes, so the
 * default wait is shorter than that. A client that gives up sooner is not kept waiting so long again.
 */
export class ClientTimeOut {
  readonly #configuredMs = configuredWaitMs();
  #longestMs = Infinity;

  /** For a request that arrives now. The reason of `signal` is a text if the client has cancelled the request. */
  patienceOf({ signal, client }: Peer & { signal: AbortSignal }, say: (message: string) => void): Patience {
    const arrived = Date.now();
    const { timeOutMs } = habitsOf({ client });
    const usualMs = timeOutMs ? WAITING_SHARE * timeOutMs : LIMITS.consoleWaitMs;
    const hasTimedOut = () => typeof signal.reason === "string" && TIMED_OUT.test(signal.reason);
    return {
      until: arrived + Math.min(this.#configuredMs ?? usualMs, this.#longestMs),
      isWithdrawn: () => typeof signal.reason === "string" && !hasTimedOut(),
      during: (wait) => {
        say("Waiting for approval in toolcrib's console");
        return wait().finally(() => {
          if (hasTimedOut()) this.#longestMs = Math.min(this.#longestMs, WAITING_SHARE * (Date.now() - arrived));
        });
      },
    };
  }
}

function configuredWaitMs(): number | undefined {
  const seconds = Deno.env.get("TOOLCRIB_WAIT_SECONDS")?.trim();
  if (!seconds) return undefined;
  if (Number(seconds) >= 0) return Math.min(Number(seconds) * 1000, LIMITS.parkedMs);
  console.error(
    `toolcrib: TOOLCRIB_WAIT_SECONDS is ignored, since ${JSON.stringify(seconds)} is not a number of seconds.`,
  );
}
