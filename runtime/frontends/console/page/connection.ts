// Signing in, and the live connection that tells the page what waits and what has changed.
import { batch, signal } from "@preact/signals";
import type { ConsoleEvent, Session, Topic, WaitingRow } from "../api.ts";
import { hasCode, request, TOKEN_KEY } from "./client.ts";
import { leaveForProvider } from "./team.ts";

/** "ended" is a token that is no longer good, and "refused" a sign-in link that is not. */
export type Status = "starting" | "live" | "unreachable" | "signed out" | "ended" | "refused";

const RETRY_MS = 1500;
const CLOCK_SLACK_MS = 30_000;

export const status = signal<Status>("starting");
export const session = signal<Session | undefined>(undefined);
export const waiting = signal<WaitingRow[]>([]);

const listeners = new Set<(topic?: Topic) => void>();
let attempt = new AbortController();

/** The listener hears no topic after a reconnection, when anything may have changed. It returns how to stop. */
export function onChanged(listener: (topic?: Topic) => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

/** Connects anew, after exchanging `code` for a token if one is given. */
export async function connect(code?: string): Promise<void> {
  attempt.abort();
  const { signal } = attempt = new AbortController();
  const retry = (code?: string) => setTimeout(() => signal.aborted || connect(code), RETRY_MS);
  let unused = code;
  try {
    if (code) await exchange(code);
    unused = undefined;
    if (signal.aborted) return;
    const token = localStorage.getItem(TOKEN_KEY);
    if (!token) return leave(code ? "refused" : "signed out");
    session.value = await request("GET /api/session", {}, signal);
    const wasLive = await listen(token, signal);
    if (signal.aborted) return;
    if (wasLive) return void connect();
    throw new Error("The live connection did not open.");
  } catch (error) {
    if (signal.aborted) return;
    // A team's sign-in that has run its time is renewed. The provider asks nothing if it still knows the person.
    const hasRunOut = Date.parse(session.value?.member?.expires ?? "") < Date.now() + CLOCK_SLACK_MS;
    if (hasCode(error, "UNAUTHORIZED") && hasRunOut) leaveForProvider();
    if (hasCode(error, "UNAUTHORIZED")) return leave(code ? "refused" : "ended");
    status.value = "unreachable";
    retry(unused);
  }
}

/** A used link is no fault in a browser that is signed in already. */
async function exchange(code: string): Promise<void> {
  try {
    localStorage.setItem(TOKEN_KEY, (await request("POST /api/session", { code })).token);
  } catch (error) {
    if (!hasCode(error, "UNAUTHORIZED")) throw error;
  }
}

/** Ends when the socket closes, and tells whether it ever worked. */
function listen(token: string, signal: AbortSignal): Promise<boolean> {
  const socket = new WebSocket(new URL("api/events", location.href.replace(/^http/, "ws")), ["toolcrib", token]);
  let wasLive = false;
  signal.addEventListener("abort", () => socket.close());
  socket.onmessage = ({ data }) => {
    const event: ConsoleEvent = JSON.parse(data);
    if (event.type === "changed") return listeners.forEach((listener) => listener(event.topic));
    if (!wasLive) listeners.forEach((listener) => listener());
    wasLive = true;
    batch(() => {
      waiting.value = event.calls;
      status.value = "live";
    });
  };
  return new Promise((resolve) => socket.onclose = () => resolve(wasLive));
}

function leave(why: Status): void {
  batch(() => {
    status.value = why;
    session.value = undefined;
    waiting.value = [];
  });
}

export async function signOut(): Promise<void> {
  attempt.abort();
  // If the console has stopped, the token has ended with it.
  await request("POST /api/session/end", {}).catch(() => {});
  localStorage.removeItem(TOKEN_KEY);
  leave("signed out");
}

/** Signing in or out in one tab does so in all. */
export function followOtherTabs(): void {
  addEventListener("storage", ({ key }) => {
    if (key === TOKEN_KEY || key === null) connect();
  });
}
