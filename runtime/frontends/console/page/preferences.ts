import { type Signal, signal } from "@preact/signals";

/** A switch that the browser remembers. */
function remembered(name: string, initial: boolean): Signal<boolean> {
  const key = `toolcrib.${name}`;
  const read = () => (localStorage.getItem(key) ?? String(initial)) === "true";
  const value = signal(read());
  value.subscribe((now) => now === read() || localStorage.setItem(key, String(now)));
  addEventListener("storage", () => value.value = read());
  return value;
}

export const sideBySide = remembered("sideBySide", false);
export const notifies = remembered("notifies", false);
