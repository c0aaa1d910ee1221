import assert from "node:assert/strict";
import { rawCaller } from "../../runtime/frontends/mcp/raw_http.ts";
import { codeOf, httpMcp } from "../../support/mcp_client.ts";
import { needsTerminal } from "../../support/running.ts";
import { scratch } from "../../support/scratch.ts";

const WRITE = { path: "a.txt", content: "a" };

Deno.test(
  "a client without forms is asked about at the server's terminal",
  needsTerminal(),
  async () => {
    await using s = scratch();
    const line = [s.program, ...s.cliArgs("mcp", "--http", "0")].map((word) => `'${word}'`).join(" ");
    await using server = await httpMcp(s, { command: ["script", "-qec", `exec ${line}`, "/dev/null"] });
    const call = (await rawCaller(server.url, "2026"))("write_file", { arguments: WRITE });
    await server.says(/Over HTTP[^]*Allow\? /);
    server.child.stdin.write("y\r");
    assert.equal(codeOf((await call).last.result), undefined);
    server.child.stdin.write("\x03");
    assert.equal((await server.exited).code, 0);
  },
);
