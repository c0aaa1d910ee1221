import type { Catalog } from "../catalog/catalog.ts";
import type { Connection, Sending } from "../catalog/mounted/connection.ts";
import type { Mount } from "../catalog/mounted/mount.ts";
import { untilAborted } from "../core/async.ts";
import { type JsonObject, own } from "../core/json.ts";
import { type CallResult, ToolError } from "../core/result.ts";
import { type CallHandlers, Deadline } from "../sandbox/process/exchange.ts";
import { type Call, throwIfCancelled } from "./call.ts";
import { resultOfReply } from "./mounted_result.ts";
import { FormRelay } from "./server_form.ts";

/** Hands an approved call to a mounted server, and holds its reply to the same limits as a tool's. */
export async function runMounted(catalog: Catalog, call: Call, handlers: CallHandlers): Promise<CallResult> {
  // Sessions expire while they are idle, and then a second try opens a new one.
  const result = await attempt(catalog, call, handlers) ?? await attempt(catalog, call, handlers);
  if (!result) throw new ToolError(`The server ${call.tool.manifest.mounted!.server} keeps forgetting its session.`);
  return result;
}

/** Gives nothing if the server has forgotten the session, and so has not seen the call. */
async function attempt(catalog: Catalog, call: Call, { progress }: CallHandlers): Promise<CallResult | undefined> {
  const { tool, subject, spec: { limits }, caller } = call;
  const { server } = tool.manifest.mounted!;
  const mount = catalog.mounts?.named(server);
  const connection = await untilAborted(Promise.resolve(mount?.connection(caller.principal)), caller.signal);
  throwIfCancelled(call);
  if (!mount || !connection || catalog.get(subject.name)?.sourceHash !== tool.sourceHash) {
    throw new ToolError(`The server ${server} has changed since the call was judged. Repeat the call.`, "CONFLICT");
  }

  const overdue = new AbortController();
  const deadline = new Deadline(limits.timeoutMs, () => overdue.abort("The time limit was reached."));
  const signal = caller.signal ? AbortSignal.any([caller.signal, overdue.signal]) : overdue.signal;
  using forms = new FormRelay(call, deadline);
  const sending = { signal, progress, forms, meta: caller.span?.traceContext() };
  const began = performance.now();
  const noted = (result: CallResult) => withObstacles(forms.noted(result), connection, began);
  try {
    const reply = await untilAborted(send(mount, connection, call, sending), signal);
    throwIfCancelled(call);
    if (overdue.signal.aborted) {
      const error = `The server ${server} did not answer within ${limits.timeoutMs} ms. ` +
        `The policy sets that with servers.${server}.timeoutMs, and limits.timeoutMs caps it.`;
      return noted({ success: false, error, code: "TIMEOUT" });
    }
    return reply && noted(resultOfReply(call, reply, connection.supports("resources")));
  } finally {
    deadline.cancel();
  }
}

/** A server knows nothing of its sandbox, so its own error cannot say what the policy lacks. */
function withObstacles(result: CallResult, connection: Connection, since: number): CallResult {
  const note = connection.obstaclesSince(since, result.success ? undefined : result.error).join(" ");
  if (note === "") return result;
  if (!result.success) return { ...result, error: `${result.error}\n${note}` };
  return { ...result, notice: result.notice ? `${result.notice} ${note}` : note };
}

async function send(mount: Mount, connection: Connection, call: Call, sending: Sending) {
  const { tool: { manifest }, args, caller } = call;
  const { server, tool: name, reads } = manifest.mounted!;
  if (!reads) return await connection.call({ name, inputSchema: manifest.inputSchema }, args, sending);
  if (!connection.supports(reads)) throw new ToolError(`The server ${server} has no ${reads}.`, "NOT_FOUND");

  if (typeof args.complete === "string") {
    if (!connection.supports("completions")) return {};
    return await connection.request("completion/complete", completionOf(args, args.complete), sending);
  }
  if (reads === "prompts") {
    return await connection.request("prompts/get", { name: args.name, arguments: args.arguments }, sending);
  }
  if (!args.subscribe) return await connection.request("resources/read", { uri: args.uri }, sending);

  if (!caller.subscriber) throw new ToolError("Only an MCP client's own request can subscribe.", "INVALID_INPUT");
  const isSubscribed = await mount.subscribe(connection, String(args.uri), caller.subscriber, caller.principal);
  return isSubscribed ? {} : undefined;
}

function completionOf({ uri, name, arguments: given = {} }: JsonObject, argument: string): JsonObject {
  const others = Object.entries(given as JsonObject).filter(([key]) => key !== argument);
  return {
    ref: uri === undefined ? { type: "ref/prompt", name } : { type: "ref/resource", uri },
    argument: { name: argument, value: own(given as JsonObject, argument) ?? "" },
    context: { arguments: Object.fromEntries(others) },
  };
}
