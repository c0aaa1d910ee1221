import assert from "node:assert/strict";
import { LIMITS } from "../../../../runtime/core/limits.ts";
import { ClientTimeOut } from "../../../../runtime/frontends/mcp/client.ts";

Deno.test("a call waits for less than a minute, unless its client is known to allow more", () => {
  for (
    const [client, waitMs] of [[undefined, LIMITS.consoleWaitMs], ["gemini-cli-mcp-client", 480_000], [
      "opencode",
      480_000,
    ]]
  ) {
    const before = Date.now();
    const { until } = new ClientTimeOut().patienceOf({ client, signal: new AbortController().signal }, () => {});
    assert.ok(until >= before + waitMs && until <= Date.now() + waitMs, client);
  }
});
