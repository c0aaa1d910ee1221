// What the server can tell of its client: its name, and how long it waits for a reply.
import type { Patience } from "../../calls/caller.ts";
import { isObject } from "../../core/json.ts";
import { LIMITS } from "../../core/limits.ts";
import type { Channel } from "./round_trips.ts";

/** The part of a time-out that may be spent waiting. The rest is for the tool and the reply. */
const WAITING_SHARE = 0.8;
/** The clients that are known to wait for longer than a minute, by the name that they give. */
const TIME_OUTS_MS = new Map([["gemini-cli-mcp-client", 600_000]]);
const TIMED_OUT = /time[ds]?[ _-]?out|deadline/i;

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
  patienceOf({ signal, client = "" }: Channel, say: (message: string) => void): Patience {
    const arrived = Date.now();
    const usualMs = TIME_OUTS_MS.has(client) ? WAITING_SHARE * TIME_OUTS_MS.get(client)! : LIMITS.consoleWaitMs;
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
