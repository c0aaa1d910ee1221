import {
  type GuestConfig,
  type GuestFrame,
  OUTPUT_FRAME_CHARS,
  type OutputStream,
  type Service,
} from "../core/frames.ts";
import type { JsonObject } from "../core/json.ts";
import { type CallResult, ToolError } from "../core/result.ts";
import type { ToolContext } from "../sdk/context.ts";
import type { PolicyChecks } from "../sdk/context.ts";
import { authorizedFetch } from "./authorized_fetch.ts";
import type { Channel } from "./channel.ts";
import { diskCache } from "./disk_cache.ts";
import { schemaOf } from "./schemas.ts";
import { StagedFiles } from "./staged_files.ts";

type AskHost = <Data>(service: "judgeAs" | "readable", input: JsonObject) => Promise<Data>;

const FORM_TRIES = 3;

let lastServiceId = 0;

/** One call, as the tool's process sees it. Once it has finished, nothing that the tool does through it has effect. */
export class Call {
  open = true;
  readonly #controller = new AbortController();
  readonly #waiting = new Map<number, (result: CallResult) => void>();
  #files?: StagedFiles;

  constructor(private readonly channel: Pick<Channel, "send">, private readonly guestConfig?: GuestConfig) {}

  context(args: JsonObject, config: JsonObject): ToolContext {
    const guestConfig = this.guestConfig!;
    this.#files = new StagedFiles(guestConfig, (since) => this.#requestData("changes", { since }));
    return {
      files: Object.assign(this.#files, policyChecks(args, (service, input) => this.#requestData(service, input))),
      workspace: guestConfig.workspace,
      cacheDir: guestConfig.cacheDir,
      fontFolders: guestConfig.fontFolders ?? [],
      config,
      signal: this.#controller.signal,
      log: (message, level = "info") =>
        this.#send({ type: "log", level, message: typeof message === "string" ? message : Deno.inspect(message) }),
      progress: (progress, total, message) => this.#send({ type: "progress", progress, total, message }),
      output: {
        write: (text, stream = "stdout") => this.#sendOutput(String(text), stream),
        keep: () => this.#requestData("keepOutput", {}),
      },
      jobs: {
        list: () => this.#requestData("jobs", { action: "list" }),
        output: (job, offset) => this.#requestData("jobs", { action: "output", job, offset }),
        wait: (job, offset) => this.#requestData("jobs", { action: "wait", job, offset }),
        stop: (job, offset) => this.#requestData("jobs", { action: "stop", job, offset }),
      },
      ask: ((question: string, shape?: unknown) => this.#ask(question, shape)) as ToolContext["ask"],
      call: <Data>(tool: string, args = {}) => this.#request("call", { tool, args }) as Promise<CallResult<Data>>,
      vaults: () => this.#requestData("vaults", {}),
      vaultSettings: (section) => this.#requestData("vaultSettings", { section }),
      script: (code) => this.#requestData("script", { code }),
      undo: (id) => this.#requestData("undo", { id }),
      fetch: (url, init) =>
        authorizedFetch(url, init ?? {}, this.#controller.signal, (hop) => this.#requestData("fetch", hop)),
      open: (target) => this.#requestData("open", { target }),
    };
  }

  abort(): void {
    this.#controller.abort(new ToolError("The call was cancelled.", "CANCELLED"));
  }

  reply(id: number, result: CallResult): void {
    // Another tool, or the user, may have changed files meanwhile.
    diskCache.distrust();
    this.#waiting.get(id)?.(result);
    this.#waiting.delete(id);
  }

  /** Makes the staged changes, so that they join what the tool's programs have done in its overlay. */
  async writeStaged(): Promise<void> {
    const changes = this.#files?.close()?.changes ?? [];
    this.#files = undefined;
    if (changes.length === 0) return;
    const { cpSync } = await import("node:fs");
    const place = (path: string) => `${this.guestConfig!.workspace}/${path}`;
    for (const { op, path, from, data } of changes) {
      if (op === "write") Deno.writeFileSync(place(path), Uint8Array.fromBase64(data!));
      if (op === "mkdir") Deno.mkdirSync(place(path), { recursive: true });
      if (op === "remove") Deno.removeSync(place(path), { recursive: true });
      // An overlay cannot rename a folder, so a move is a copy too.
      const options = { recursive: true, verbatimSymlinks: true, preserveTimestamps: op === "move" };
      if (from !== undefined) cpSync(place(from), place(path), options);
      if (op === "move") Deno.removeSync(place(from!), { recursive: true });
    }
  }

  finish(result: CallResult, { spent = false } = {}): void {
    const staged = this.#files?.close();
    this.#send({ type: "done", result, staged: result.success ? staged : undefined, spent });
    this.open = false;
  }

  /** `shape` is a list of options, or the schema of a form. Answers that the schema refuses are asked for again. */
  async #ask(question: string, shape: unknown): Promise<unknown> {
    if (!shape || Array.isArray(shape)) return await this.#requestData("ask", { question, options: shape });
    const schema = schemaOf(shape, "The form of ctx.ask")!;
    const { json: fields } = await schema.describe("input");
    let complaint = "";
    for (let tries = 0; tries < FORM_TRIES; tries++) {
      const answers = await this.#requestData("ask", { question: question + complaint, fields });
      const { value, problems } = await schema.parse(answers, "input", { isUnchecked: true });
      if (!problems) return value;
      complaint = `\n\nThe answers did not fit. ${problems.join(" ")}`;
    }
    throw new ToolError(`The user gave no usable answer.${complaint}`, "DECLINED");
  }

  #send(frame: GuestFrame): void {
    if (this.open) this.channel.send(frame);
  }

  #sendOutput(text: string, stream: OutputStream): void {
    for (let at = 0; at < text.length; at += OUTPUT_FRAME_CHARS) {
      this.#send({ type: "output", text: text.slice(at, at + OUTPUT_FRAME_CHARS), stream });
    }
  }

  async #requestData<Data>(service: Service["service"], input: JsonObject): Promise<Data> {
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

/** The members of `ctx.files` that ask the policy, for a call with these arguments. */
function policyChecks(args: JsonObject, askHost: AskHost): PolicyChecks {
  let argumentStrings: Set<string> | undefined;
  const answers = new Map<string, Promise<unknown>>();
  return {
    async judgeAs(names, omitted) {
      // The policy's rules see only arguments, so the host is not asked about names that came from elsewhere.
      const isArgument = (name: string) => (argumentStrings ??= new Set(stringsIn(args))).has(name);
      const pairs = [...names].filter(([name, path]) => name !== path && isArgument(name));
      if (pairs.length === 0 && !omitted) return;
      // If a tool looks a name up twice, the user is still asked only once.
      const key = JSON.stringify([pairs, omitted]);
      if (!answers.has(key)) answers.set(key, askHost("judgeAs", { names: pairs, omitted }));
      await answers.get(key);
    },
    readable: (paths) => paths.length === 0 ? Promise.resolve([]) : askHost("readable", { paths }),
  };
}

function* stringsIn(value: unknown): Generator<string> {
  if (typeof value === "string") yield value;
  if (typeof value !== "object" || value === null) return;
  for (const item of Object.values(value)) yield* stringsIn(item);
}
