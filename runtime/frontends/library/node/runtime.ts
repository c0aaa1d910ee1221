// The library for Node. It decides nothing: each method goes to the library proper, in the process of `host.ts`.
import { resolve } from "node:path";
import { type CallResult, ConfigError, failureOf, messageOf, ToolError } from "../../../core/result.ts";
import { aiToolsOf } from "../ai_tools.ts";
import { knownOptions } from "../options.ts";
import type { CallOptions, Runtime, RuntimeOptions, ToolInfo } from "../types.ts";
import { Connection } from "./connection.ts";
import type { SentOptions } from "./peer.ts";

type Callbacks = Record<string, ((value: unknown) => unknown) | undefined>;

/** The owner of the runtime's own callbacks. Each call's have a later number. */
const RUNTIME = 0;
const CALLBACKS = ["confirm", "ask", "notify"];

export async function createRuntime(given: RuntimeOptions = {}): Promise<Runtime> {
  const options = knownOptions(given);
  for (const [name, value] of Object.entries(options)) if (!CALLBACKS.includes(name)) requireData(value, name);
  const owners = new Map<number, object>([[RUNTIME, options]]);
  let lastOwner = RUNTIME;
  const callBack = (owner: number, name: string, value: unknown) =>
    (owners.get(owner) as Callbacks | undefined)?.[name]?.(value);
  const host = new Connection({
    report: async ({ owner, name, value }) => void await callBack(owner, name, value),
    async prompt({ owner, name, fields, wholeText }, signal) {
      const whole = wholeText === undefined ? {} : { wholeText: () => wholeText };
      const answer = await callBack(owner, name, { ...fields, ...whole, signal });
      // JSON could turn some other value, such as a Boolean object, into a yes.
      return typeof answer === "string" || typeof answer === "boolean" ? answer : undefined;
    },
  });
  const close = () => host.close();
  try {
    await host.request("open", { owner: RUNTIME, options: sent(options) });
  } catch (error) {
    await close();
    throw error;
  }

  async function call<Data>(name: string, args?: unknown, options?: CallOptions): Promise<CallResult<Data>> {
    const owner = ++lastOwner;
    try {
      const { signal, ...rest } = options ?? {};
      owners.set(owner, rest);
      const params = { owner, name, args: asJson(args), options: sent(rest) };
      return await host.request("call", params, signal) as CallResult<Data>;
    } catch (error) {
      return failureOf(error);
    } finally {
      owners.delete(owner);
    }
  }
  const list: Runtime["list"] = ({ feature } = {}) => host.requestNow("list", { feature }) as ToolInfo[];
  return {
    list,
    call,
    aiTools: ({ feature } = {}) => aiToolsOf(list({ feature }), call, feature),
    register: async (file) => await host.request("register", { file: located(file) }) as ToolInfo,
    close,
    [Symbol.asyncDispose]: close,
  };
}

/** JSON would turn a Map or a RegExp into `{}`, and a policy would then say less than its author meant. */
function requireData(value: unknown, path: string): void {
  if (value === undefined || value === null || value instanceof URL) return;
  if (typeof value === "string" || typeof value === "boolean" || Number.isFinite(value)) return;
  const prototype = Object.getPrototypeOf(value);
  const isPlain = Array.isArray(value) || prototype === null || Object.getPrototypeOf(prototype) === null;
  if (!isPlain) {
    throw new ConfigError(`${path} is not JSON data. Use plain objects, lists, text, numbers and booleans.`);
  }
  for (const [key, item] of Object.entries(value)) requireData(item, `${path}.${key}`);
}

/** A URL becomes its text, which the library takes too. */
function sent(options: object): SentOptions {
  const values: Record<string, unknown> = { ...options };
  return { values, callbacks: Object.keys(values).filter((name) => typeof values[name] === "function") };
}

/** The host takes arguments as JSON text too, and so judges all that can be written as such. */
function asJson(args: unknown): string {
  try {
    return typeof args === "string" ? args : JSON.stringify(args ?? {}) ?? "null";
  } catch (error) {
    throw new ToolError(`The arguments are not JSON: ${messageOf(error)}`, "INVALID_INPUT");
  }
}

/** Node may have changed its folder since the host started. */
function located(file: string | URL): string {
  return file instanceof URL || file.startsWith("file:") ? String(file) : resolve(file);
}
