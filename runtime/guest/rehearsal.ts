// Deno compiles a function, and loads a part of itself, only when that is first used. A process that waits for its first
// call goes through the motions of one, with no effect, so that the real one does not wait for that.
import { DEFAULT_RULES } from "../core/files/protection.ts";
import { nameOf, parentOf } from "../core/files/relative_path.ts";
import type { GuestConfig } from "../core/frames.ts";
import { Call } from "./call.ts";
import { type LoadedTool, loadTool } from "./load_tool.ts";

/**
 * A spare is given `url`, a tool that only reads its own file. A process that waits for a command is given none: it has
 * its `tool` and `config` already.
 */
export async function rehearse(
  url: string | undefined,
  tool: Promise<LoadedTool>,
  config?: GuestConfig,
): Promise<void> {
  const call = new Call({ send() {} }, url === undefined ? config : configFor(url));
  const context = call.context({}, {});
  if (url === undefined) {
    await (await tool).parseInput({ command: ":" }).catch(() => {});
    await (await import("../sdk/run_shell.ts")).rehearseShell();
  } else {
    const idle = await loadTool({ url });
    // A regular expression is compiled at its first use, and again at its second.
    for (const path of [nameOf(url), `./${nameOf(url)}`]) {
      await idle.execute(await idle.parseInput({ path }), context, 1e6);
    }
  }
  call.finish({ success: true, data: null });
}

/** The tool's own folder stands in for a workspace. */
function configFor(url: string): GuestConfig {
  return {
    tool: "rehearsal",
    classification: "READ",
    preview: false,
    access: "read",
    programs: [],
    cacheDir: "",
    workspace: parentOf(Deno.realPathSync(new URL(url)).replaceAll("\\", "/")),
    protection: DEFAULT_RULES,
  };
}
