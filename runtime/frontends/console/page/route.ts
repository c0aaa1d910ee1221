// Where the page is: `#/VIEW/ID?PARAMETERS`.
import { signal } from "@preact/signals";
import { queryOf } from "./client.ts";

export interface Place {
  view: string;
  id?: string;
  params?: Record<string, string | undefined>;
}

/** `chosen` is false where the page went by itself, which must not move the keyboard's focus. */
export const route = signal({ ...placeOf(location.hash), chosen: false });

export function placeOf(hash: string): Required<Omit<Place, "id">> & Place {
  const [, view = "waiting", id, query] = /^#\/(\w+)(?:\/([^?]+))?(\?.*)?$/.exec(hash) ?? [];
  // Unlike `decodeURIComponent`, this does not throw for a stray percent sign.
  const decoded = new URLSearchParams(`id=${id ?? ""}`).get("id");
  return { view, id: decoded || undefined, params: Object.fromEntries(new URLSearchParams(query)) };
}

export function linkTo({ view, id, params = {} }: Place): string {
  return `#/${view}${id ? `/${encodeURIComponent(id.toWellFormed())}` : ""}${queryOf(params)}`;
}

/** Changes the address, and adds nothing to the browser's history. */
export function replaceRoute(place: Place): void {
  history.replaceState(null, "", linkTo(place));
  route.value = { ...placeOf(location.hash), chosen: false };
}

/** Follows the address. A sign-in link's code goes to `onCode`, and the page stays where it was. */
export function followAddress(onCode: (code: string) => void): void {
  const tookCode = () => {
    const code = /^#code=(.+)/.exec(location.hash)?.[1];
    if (!code) return false;
    replaceRoute(route.value);
    onCode(code);
    return true;
  };
  addEventListener("hashchange", () => {
    if (!tookCode()) route.value = { ...placeOf(location.hash), chosen: true };
  });
  tookCode();
}
