/** @jsxImportSource preact */
// What a team's console shows in place of the views.
import type { VNode } from "preact";
import { Empty, Problem } from "../components/parts.tsx";
import { leaveForProvider, signInProblem } from "../team.ts";

export function TeamSignIn({ hasEnded }: { hasEnded: boolean }): VNode {
  return (
    <main class="door">
      <Empty icon="key" title={hasEnded ? "This sign-in has ended" : "Sign in to the console"} level="h1">
        <p>Use the same account as in your MCP client.</p>
        {signInProblem.value && <Problem message={signInProblem.value} />}
        <p>
          <button type="button" class="primary" onClick={leaveForProvider}>Sign in</button>
        </p>
      </Empty>
    </main>
  );
}

export function TeamUnreachable(): VNode {
  return (
    <main class="door">
      <div role="alert">
        <Empty icon="unplugged" title="The console is not answering" level="h1">
          <p>
            This page keeps trying. If it stays so, tell the server's operator: the server or its store may be down, or
            its proxy may not pass WebSockets on.
          </p>
        </Empty>
      </div>
    </main>
  );
}
