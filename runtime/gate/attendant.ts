import { withoutSecrets } from "../audit/secrets.ts";
import type { Attendant } from "../sandbox/exchange.ts";
import type { Service } from "../sandbox/frames.ts";
import { own } from "../shared/json.ts";
import { ToolError } from "../shared/result.ts";
import { secretsOf } from "./call.ts";
import { ask } from "./services/ask.ts";
import { callOther } from "./services/call_other.ts";
import { changes } from "./services/changes.ts";
import { judgeAs } from "./services/judge_as.ts";
import { judgeHop } from "./services/judge_hop.ts";
import { open } from "./services/open.ts";
import { readable } from "./services/readable.ts";
import { script } from "./services/script.ts";
import type { Serve, Serving } from "./services/serving.ts";
import { undo } from "./services/undo.ts";
import { vaults } from "./services/vaults.ts";

export type { Serving };

const SERVICES: Record<Service["service"], Serve> = {
  ask,
  call: callOther,
  changes,
  judgeAs,
  readable,
  undo,
  fetch: judgeHop,
  open,
  vaults,
  script,
};

/** What the host does for a running call: it passes on what the tool says, and serves its requests. */
export function attendantOf(serving: Serving): Attendant {
  const { caller, subject: { name } } = serving.call;
  const clean = <T>(said: T) => withoutSecrets(said, secretsOf(serving.call));
  return {
    signal: caller.signal,
    log: (level, message) => heedless(() => caller.onLog?.({ tool: name, level, message: clean(message) })),
    progress: (progress) => heedless(() => caller.onProgress?.(clean(progress))),
    async serve({ service, input }, signal, deadline) {
      const serve = own(SERVICES, service);
      if (!serve) throw new ToolError(`The host has no service ${JSON.stringify(service)}.`);
      return await serve(serving, clean(input), { signal, deadline });
    },
  };
}

function heedless(tell: () => void): void {
  try {
    tell();
  } catch {
    // A listener that throws has no say in the call.
  }
}
