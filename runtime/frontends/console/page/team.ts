// The page's half of a sign-in with a team's provider. It leaves for the provider, and comes back with a code.
import { signal } from "@preact/signals";
import { request, TOKEN_KEY } from "./client.ts";
import { placeOf, replaceRoute } from "./route.ts";

const PENDING_KEY = "toolcrib.signIn";

/** `toolcrib ui` serves the page at the root, and a team's server beside `/mcp`. */
export const isTeam = location.pathname.endsWith("/console/");

/** Why the last sign-in failed. */
export const signInProblem = signal<string | undefined>(undefined);

export async function leaveForProvider(): Promise<void> {
  try {
    const { url, state, verifier } = await request("POST /api/session/start", {});
    sessionStorage.setItem(PENDING_KEY, JSON.stringify({ state, verifier, hash: location.hash }));
    location.assign(url);
  } catch (error) {
    signInProblem.value = (error as Error).message;
  }
}

/** Ends the sign-in, if the provider has just sent the browser back. A code that this tab did not ask for is not used. */
export async function returnFromProvider(): Promise<void> {
  const reply = new URLSearchParams(location.search);
  if (!isTeam || !reply.has("state")) return;
  const { state, verifier, hash = "" } = JSON.parse(sessionStorage.getItem(PENDING_KEY) ?? "{}");
  sessionStorage.removeItem(PENDING_KEY);
  history.replaceState(null, "", location.pathname);
  replaceRoute(placeOf(hash));
  try {
    const code = reply.get("code");
    if (reply.get("state") !== state) throw new Error("That sign-in did not begin in this tab.");
    if (!code) throw new Error(`The provider says: ${reply.get("error_description") ?? reply.get("error")}`);
    localStorage.setItem(TOKEN_KEY, (await request("POST /api/session", { code, verifier })).token);
  } catch (error) {
    signInProblem.value = (error as Error).message;
  }
}
