// Deno compiles a function, and loads a part of itself, only when that is first used. A process that waits for its first
// call goes through the motions of one, with no effect, so that the real one does not wait for that.
import { inWorkspace } from "../core/files/draft.ts";
import { Protection } from "../core/files/protection.ts";
import type { GuestConfig } from "../core/frames.ts";
import type { ToolContext } from "../sdk/context.ts";
import { Call } from "./call.ts";
import { type LoadedTool, loadTool } from "./load_tool.ts";

/** `url` is a tool that does nothing. Without it, the process has its own `tool` already, and that runs commands. */
export async function rehearse(
  url: string | undefined,
  tool: Promise<LoadedTool>,
  config?: GuestConfig,
): Promise<void> {
  const call = new Call({ send() {} }, config);
  if (url === undefined) {
    await (await tool).parseInput({ command: ":" }).catch(() => {});
    call.context({}, {});
    await (await import("../sdk/run_shell.ts")).rehearseShell();
  } else {
    const idle = await loadTool({ url });
    const protection = new Protection({ protect: [], unprotect: [], pinned: [], hidden: [], readOnly: [], denied: [] });
    // A regular expression is compiled at its first use, and again at its second.
    for (const path of ["a.md", "a/b.md"]) protection.check(inWorkspace("/", path), "read", path);
    await idle.execute(await idle.parseInput({ path: "." }), {} as ToolContext, Infinity);
  }
  call.finish({ success: true, data: null });
}
