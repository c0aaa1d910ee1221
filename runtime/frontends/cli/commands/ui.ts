import { untilAborted } from "../../../core/async.ts";
import { LIMITS } from "../../../core/limits.ts";
import { ConfigError } from "../../../core/result.ts";
import { PipedLines } from "../../terminal/line_source.ts";
import { print, remark } from "../../terminal/output.ts";
import { onStopSignal } from "../../terminal/signals.ts";
import { defineCommand, UsageError } from "../command.ts";

export const uiCommand = defineCommand({
  summary: "Serve the console: approve, watch and undo in the browser.",
  details: `It serves every toolcrib that shares this state, on 127.0.0.1 only. It prints a sign-in
link that works once, and only to a terminal. Press Enter there for another.`,
  options: { port: { value: "N", help: "The port to listen on (default: the last one, or a free one)" } },
  async run({ options: { port }, hostOptions }) {
    if (port !== undefined && !(/^\d+$/.test(port) && Number(port) <= 65_535)) {
      throw new UsageError(`--port takes a number from 0 to 65535, not "${port}".`);
    }
    if (!Deno.stdout.isTerminal()) {
      throw new ConfigError(
        "ui needs a terminal: its link lets a person approve calls, so it goes to no pipe or file.",
      );
    }
    const stopped = new AbortController();
    using _signals = onStopSignal(() => stopped.abort());
    const { openConsole } = await import("../../console/serve.ts");
    await using served = await openConsole(hostOptions, port === undefined ? undefined : Number(port));

    const hasKeyboard = Deno.stdin.isTerminal();
    remark(`Open this link to sign in to the console. It works once, within ${LIMITS.signInMs / 60_000} minutes.`);
    print(`\n  ${served.newLink()}\n`);
    remark(`${hasKeyboard ? "Press Enter for a new link, as for another browser. " : ""}Ctrl-C stops the console.`);
    using lines = new PipedLines();
    while (hasKeyboard && await lines.read("", { signal: stopped.signal }) !== undefined) {
      print(`  ${served.newLink()}`);
    }
    await untilAborted(new Promise(() => {}), stopped.signal);
  },
});
