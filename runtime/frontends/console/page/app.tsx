/** @jsxImportSource preact */
// The frame around the views, and what is shown in their place while the page is not signed in.
import type { ComponentChildren, VNode } from "preact";
import { useErrorBoundary, useRef, useState } from "preact/hooks";
import { canNotify } from "./attention.ts";
import { Icon } from "./components/icon.tsx";
import { Empty, Note } from "./components/parts.tsx";
import { Text } from "./components/text.tsx";
import { session, signOut, status, waiting } from "./connection.ts";
import { sentence } from "./format.ts";
import { notifies } from "./preferences.ts";
import { linkTo, route } from "./route.ts";
import { isTeam } from "./team.ts";
import { Activity } from "./views/activity.tsx";
import { Changes } from "./views/changes.tsx";
import { Permissions } from "./views/permissions.tsx";
import { TeamSignIn, TeamUnreachable } from "./views/team_door.tsx";
import { Tools } from "./views/tools.tsx";
import { Waiting } from "./views/waiting.tsx";

const VIEWS = { waiting: Waiting, activity: Activity, changes: Changes, tools: Tools, permissions: Permissions };
const NAMES = Object.keys(VIEWS) as (keyof typeof VIEWS)[];

const SIGN_IN = {
  "signed out": ["Sign in to the console", "It can approve calls, so it opens only for the person at this machine."],
  "ended": ["This sign-in has ended", "A sign-in lasts only as long as the console that gave it."],
  "refused": ["That link no longer works", "A sign-in link works once, and only with the console that printed it."],
};

export function App(): VNode | null {
  const main = useRef<HTMLElement>(null);
  const state = status.value;
  if (state === "starting") return null;
  if (state !== "live" && state !== "unreachable") {
    return isTeam ? <TeamSignIn hasEnded={state === "ended"} /> : <SignIn words={SIGN_IN[state]} />;
  }
  const name = NAMES.find((name) => name === route.value.view) ?? "waiting";
  const View = VIEWS[name];
  const isAway = state === "unreachable";
  // The views stay while the console is away, so that nothing typed is lost.
  return (
    <>
      {isAway && (isTeam ? <TeamUnreachable /> : <Unreachable />)}
      {session.value && (
        <div class="app" hidden={isAway}>
          <header class="top">
            <button type="button" class="skip" onClick={() => main.current?.focus()}>Skip to the content</button>
            <span class="brand" title={`toolcrib ${session.value.version}`}>
              <img src="icon.svg" alt="" width="24" height="24" />toolcrib
            </span>
            <nav aria-label="Views">
              {NAMES.map((view) => (
                <a key={view} href={linkTo({ view })} aria-current={view === name ? "page" : undefined}>
                  <span class="mark">
                    <Icon name={view} />
                    {view === "waiting" && <WaitingCount />}
                  </span>
                  {sentence(view)}
                </a>
              ))}
            </nav>
            <div class="top-actions">
              {session.value.member && (
                <span class="member muted small cut">
                  <Text value={session.value.member.name + (session.value.member.isApprover ? " (approver)" : "")} />
                </span>
              )}
              {canNotify && <NotifySwitch />}
              <button type="button" class="quiet" onClick={signOut}>Sign out</button>
            </div>
          </header>
          <main ref={main} tabIndex={-1}>
            <Guard key={name}>
              <View />
            </Guard>
          </main>
          <p class="unseen" role="status">{waiting.value.length} waiting</p>
        </div>
      )}
    </>
  );
}

function WaitingCount(): VNode | null {
  const count = waiting.value.length;
  return count === 0 ? null : <span class="count">{count > 99 ? "99+" : count}</span>;
}

function NotifySwitch(): VNode {
  const [permission, setPermission] = useState(Notification.permission);
  const isOn = notifies.value && permission === "granted";
  const toggle = async () => {
    notifies.value = !isOn;
    if (!isOn) setPermission(await Notification.requestPermission());
  };
  const isBlocked = notifies.value && permission === "denied";
  const hint = isBlocked
    ? "Allow notifications in the browser's settings for this site"
    : "Notify me when a call waits";
  return (
    <button type="button" class="quiet" aria-pressed={isOn} title={hint} onClick={toggle}>
      <Icon name="bell" />
      {isBlocked ? "Blocked" : "Notify"}
    </button>
  );
}

/** A view that fails on odd data says so, and leaves the others working. */
function Guard({ children }: { children: ComponentChildren }): VNode {
  const [error, retry] = useErrorBoundary();
  if (!error) return <>{children}</>;
  return (
    <div class="sheet">
      <Note tone="bad">
        This view could not be shown: <Text value={String(error)} />
      </Note>
      <button type="button" onClick={retry}>Try again</button>
    </div>
  );
}

function SignIn({ words: [title, why] }: { words: string[] }): VNode {
  return (
    <main class="door">
      <Empty icon="key" title={title} level="h1">
        <p>{why} Run this in a terminal, and open the link that it prints:</p>
        <pre class="block">toolcrib ui</pre>
        <p>If it is running already, press Enter there for a new link.</p>
      </Empty>
    </main>
  );
}

function Unreachable(): VNode {
  return (
    <main class="door">
      <div role="alert">
        <Empty icon="unplugged" title="The console is not answering" level="h1">
          <p>This page keeps trying. If the console has stopped, start it again and open its new link:</p>
          <pre class="block">toolcrib ui</pre>
          <p>
            Meanwhile, <code>toolcrib approve</code> can answer a call that waits.
          </p>
        </Empty>
      </div>
    </main>
  );
}
