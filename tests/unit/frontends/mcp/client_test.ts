import assert from "node:assert/strict";
import { ClientTimeOut } from "../../../../runtime/frontends/mcp/client.ts";

Deno.test("a call waits for the console longer where the client is known to wait longer", () => {
  const minutesFor = (client) => {
    const { until } = new ClientTimeOut().patienceOf(new AbortController().signal, () => {}, { client });
    return Math.ceil((until - Date.now()) / 60_000);
  };
  assert.deepEqual(["gemini-cli-mcp-client", "opencode", "other", "constructor"].map(minutesFor), [8, 8, 1, 1]);
});
