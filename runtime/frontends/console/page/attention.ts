// How the page calls for attention from the background: the tab's title, and the browser's notifications.
import { effect } from "@preact/signals";
import { printableLine } from "../../../core/printable.ts";
import type { WaitingRow } from "../api.ts";
import { status, waiting } from "./connection.ts";
import { notifies } from "./preferences.ts";
import { linkTo } from "./route.ts";

export const canNotify = "Notification" in globalThis;

export function callForAttention(): void {
  effect(() => {
    const count = waiting.value.length;
    if (status.value === "live") document.title = count > 0 ? `(${count}) toolcrib` : "toolcrib";
    else if (status.value !== "starting") document.title = "toolcrib (not connected)";
  });

  let known = new Map<string, Notification | undefined>();
  waiting.subscribe((calls) => {
    const now = new Map(calls.map((call) => [call.id, known.has(call.id) ? known.get(call.id) : notify(call)]));
    for (const [id, notification] of known) if (!now.has(id)) notification?.close();
    known = now;
  });
}

function notify(call: WaitingRow): Notification | undefined {
  if (!canNotify || !notifies.peek() || Notification.permission !== "granted" || document.hasFocus()) return;
  // Some desktops read markup in a notification's body.
  const body = printableLine(call.summary).replaceAll("<", "‹");
  // The tag makes one notification of those from several tabs.
  const notification = new Notification(`${printableLine(call.tool)} needs your approval`, { body, tag: call.id });
  notification.onclick = () => {
    focus();
    location.hash = linkTo({ view: "waiting", id: call.id });
  };
  return notification;
}
