// The entry point of every tool process. It imports the tool dynamically because a main module's static imports are
// exempt from Deno's permissions.
import { type GuestConfig, type HostFrame, LACKS_PACKAGES, type Request } from "../core/frames.ts";
import type { Success } from "../core/result.ts";
import { setShell } from "../sdk/shell_start.ts";
import { interceptAddons } from "./addons.ts";
import { Call } from "./call.ts";
import { Channel } from "./channel.ts";
import { explain, withoutDeniedHints } from "./explain.ts";
import { guardDescriptors, installGuards } from "./guards.ts";
import { type LoadedTool, loadTool } from "./load_tool.ts";
import { rehearse } from "./rehearsal.ts";
import { installSystemFacts } from "./system_facts.ts";

// With the usual ten frames, an error from deep in a package would not show the tool's own line.
Error.stackTraceLimit = 50;

const exit = Deno.exit.bind(Deno);
const channel = new Channel();
let guestConfig: GuestConfig | undefined;
let tool: Promise<LoadedTool>;
let current: Call | undefined;

function receive(frame: HostFrame): void {
  if (frame.type === "load") {
    channel.mark = frame.mark;
    guestConfig = frame.guestConfig;
    installGuards(guestConfig, frame.fixed);
    installSystemFacts(frame);
    if (frame.nodeUse) interceptAddons(guestConfig);
    if (frame.guardsDescriptors) guardDescriptors();
    if (frame.shell) setShell(frame.shell);
    // The library that reads this is not bundled with the guest, so the two share no module.
    if (frame.lacksPackages) Reflect.set(globalThis, Symbol.for("toolcrib.lacksPackages"), LACKS_PACKAGES);
    tool = loadTool(frame);
    // A failure to load is reported as the answer to the first request.
    tool.catch(() => {});
  } else if (frame.type === "rehearse") rehearse(frame.url, tool, guestConfig).catch(() => {});
  else if (frame.type === "cancel") current?.abort();
  else if (frame.type === "reply") current?.reply(frame.id, frame.result);
  else if (frame.type !== "burst") serve(frame);
}

async function serve(request: Request): Promise<void> {
  const call = current = new Call(channel, guestConfig);
  let loaded: LoadedTool | undefined;
  try {
    loaded = await tool;
    call.finish(await answer(loaded, request, call));
  } catch (error) {
    call.finish(explain(error, guestConfig, !loaded));
  }
}

async function answer(tool: LoadedTool, request: Request, call: Call): Promise<Success> {
  if (request.type === "describe") return { success: true, data: await tool.describe() };
  const args = await tool.parseInput(request.args);
  if (request.type === "check") return { success: true, data: null };
  const context = call.context(request.args, request.config);
  try {
    const result = await tool.execute(args, context, request.outputBytes);
    if (request.isOverlaid) await call.writeStaged();
    return result;
  } catch (error) {
    throw await withoutDeniedHints(error, context.files, guestConfig!);
  }
}

/** An error that nothing caught leaves the tool in an unknown state, so its process serves no further call. */
function crash(event: Event, error: unknown): void {
  event.preventDefault();
  if (current?.open) current.finish(explain(error, guestConfig), { spent: true });
  else exit(1);
}

addEventListener("error", (event) => crash(event, event.error));
addEventListener("unhandledrejection", (event) => crash(event, event.reason));
channel.listen(receive, () => current?.open === true).finally(() => exit(0));
