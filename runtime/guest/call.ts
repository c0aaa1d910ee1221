import type { GuestConfig, GuestFrame, Service } from "../core/frames.ts";
import type { JsonObject } from "../core/json.ts";
import { type CallResult, ToolError } from "../core/result.ts";
import type { ToolContext } from "../sdk/context.ts";
import type { PolicyChecks } from "../sdk/files.ts";
import { authorizedFetch } from "./authorized_fetch.ts";
import type { Channel } from "./channel.ts";
import { diskCache } from "./disk_cache.ts";
import { StagedFiles } from "./staged_files.ts";

let lastServiceId = 0;

/** One call, as the tool's process sees it. Once it has finished, nothing that the tool does through it has effect. */
export class Call {
  open = true;
  readonly #controller = new AbortController();
  readonly #waiting = new Map<number, (result: CallResult) => void>();
  #files?: StagedFiles;

  constructor(private readonly channel: Channel, private readonly guestConfig?: GuestConfig) {}

  context(args: JsonObject, config: JsonObject): ToolContext {
    const guestConfig = this.guestConfig!;
    this.#files = new StagedFiles(guestConfig, (since) => this.#data("changes", { since }));
    return {
      files: Object.assign(this.#files, policyChecks(args, (service, input) => this.#data(service, input))),
      workspace: guestConfig.workspace,
      cacheDir: guestConfig.cacheDir,
      config,
      signal: this.#controller.signal,
      log: (message, level = "info") =>
        this.#send({ type: "log", level, message: typeof message === "string" ? message : Deno.inspect(message) }),
      progress: (progress, total, message) => this.#send({ type: "progress", progress, total, message }),
      ask: (question, options) => this.#data("ask", { question, options }),
      call: <Data>(tool: string, args = {}) => this.#request("call", { tool, args }) as Promise<CallResult<Data>>,
      vaults: () => this.#data("vaults", {}),
      script: (code) => this.#data("script", { code }),
      undo: (id) => this.#data("undo", { id }),
      fetch: (url, init) =>
        authorizedFetch(url, init ?? {}, this.#controller.signal, (hop) => this.#data("fetch", hop)),
      open: (target) => this.#data("open", { target }),
    };
  }

  abort(): void {
    this.#controller.abort(new ToolError("The call was cancelled.", "CANCELLED"));
  }

  reply(id: number, result: CallResult): void {
    // Another tool, or the person, may have changed files meanwhile.
    diskCache.doubt();
    this.#waiting.get(id)?.(result);
    this.#waiting.delete(id);
  }

  finish(result: CallResult, { spent = false } = {}): void {
    const staged = this.#files?.close();
    this.#send({ type: "done", result, staged: result.success ? staged : undefined, spent });
    this.open = false;
  }

  #send(frame: GuestFrame): void {
    if (this.open) this.channel.send(frame);
  }

  async #data<Data>(service: Service["service"], input: JsonObject): Promise<Data> {
    const result = await this.#request(service, input);
    if (!result.success) throw new ToolError(result.error, result.code);
    return result.data as Data;
  }

  #request(service: Service["service"], input: JsonObject): Promise<CallResult> {
    const id = ++lastServiceId;
    return new Promise((resolve) => {
      this.#waiting.set(id, resolve);
      this.#send({ type: "service", id, service, input });
    });
  }
}

type AskHost = <Data>(service: "judgeAs" | "readable", input: JsonObject) => Promise<Data>;

/** The members of `ctx.files` that ask the policy, for a call with these arguments. */
export function policyChecks(args: JsonObject, askHost: AskHost): PolicyChecks {
  let given: Set<string> | undefined;
  const judged = new Map<string, Promise<unknown>>();
  return {
    async judgeAs(names) {
      // Rules see only arguments, so a name that the tool came by in another way is not worth a request.
      const isArgument = (name: string) => (given ??= new Set(stringsIn(args))).has(name);
      const pairs = [...names].filter(([name, path]) => name !== path && isArgument(name));
      if (pairs.length === 0) return;
      // A tool that looks a name up twice must not have the user asked twice.
      const key = JSON.stringify(pairs);
      if (!judged.has(key)) judged.set(key, askHost("judgeAs", { names: pairs }));
      await judged.get(key);
    },
    readable: (paths) => paths.length === 0 ? Promise.resolve([]) : askHost("readable", { paths }),
  };
}

function* stringsIn(value: unknown): Generator<string> {
  if (typeof value === "string") yield value;
  if (typeof value === "object" && value !== null) { for (const item of Object.values(value)) yield* stringsIn(item); }
}
