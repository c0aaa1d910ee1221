// The Waiting view: the parked calls of every process, and their answers.
import * as z from "npm:zod@4.6.7";
import { type Details, Parked, revisionOf, type Waiting } from "../../approvals/parked.ts";
import { LIMITS } from "../../core/limits.ts";
import type { HomeFolders } from "../../state/home.ts";
import type { Store } from "../../state/store.ts";
import type { WaitingCall, WaitingRow } from "./api.ts";
import { fileChanges, patchAt } from "./files.ts";
import { type Handlers, isoTime, RouteError, taking, whole } from "./route.ts";

export class WaitingView {
  readonly #parked: Parked;
  /** The page fetches a call's patches one by one, so the details that were read last are kept. */
  #latest?: { revision: string; details: Details };

  readonly handlers: Handlers<"waiting"> = {
    "GET /api/waiting": async () => ({ calls: await this.rows() }),
    "GET /api/waiting/call": taking({ id: z.string() }, async ({ id }) => this.#inFull(await this.#find(id))),
    "GET /api/waiting/patch": taking(
      { id: z.string(), revision: z.string(), index: whole(0) },
      async ({ id, revision, index }) =>
        patchAt((await this.#detailsOf(await this.#find(id, revision))).files ?? [], index),
    ),
    "POST /api/waiting/answer": taking({
      id: z.string(),
      revision: z.string(),
      answer: z.string(),
      message: z.string().max(LIMITS.refusalCharacters).optional(),
    }, async ({ id, revision, answer, message }) => this.#answer(await this.#find(id, revision), answer, message)),
  };

  constructor(store: Store, home: HomeFolders) {
    this.#parked = new Parked(store, home);
  }

  async rows(): Promise<WaitingRow[]> {
    return await Promise.all((await this.#parked.list()).map((call) => this.#rowOf(call)));
  }

  async #rowOf(call: Waiting): Promise<WaitingRow> {
    const { id, approval: { tool, workspace, principal }, outline, expires } = call;
    const until = await this.#parked.waitsUntil(call);
    return {
      id,
      revision: revisionOf(call),
      tool,
      workspace,
      principal,
      ...outline ?? { reason: "", summary: "", fileCount: 0 },
      classes: [...outline?.classes ?? []],
      through: outline?.through.length ? outline.through : undefined,
      asked: isoTime(expires - LIMITS.parkedMs),
      waitsUntil: until === undefined ? undefined : isoTime(until),
      expires: isoTime(expires),
    };
  }

  async #inFull(call: Waiting): Promise<WaitingCall> {
    const common = { ...await this.#rowOf(call), grants: call.approval.grants, choices: choicesOf(call) };
    if (!call.outline) {
      const text = call.wholeLength === undefined ? call.text : await this.#parked.wholeTextOf(call);
      return { ...common, args: {}, warnings: [], text };
    }
    const { files, ...details } = await this.#detailsOf(call);
    return { ...common, ...details, files: files && fileChanges(files) };
  }

  async #answer(call: Waiting, given: string, message: string | undefined): Promise<{ resumed: boolean }> {
    const choices = choicesOf(call).map(({ answer }) => answer);
    const answer = choices.find((one) => one === given);
    if (!answer) throw new RouteError("BAD_REQUEST", `The answers to this call are: ${choices.join(", ")}.`);
    const said = answer === "no" && message?.trim() ? message : undefined;
    const delivery = await this.#parked.answer(call, answer, { message: said, by: "console" });
    if (delivery === "gone") throw gone();
    if (delivery === "stale") throw stale();
    return { resumed: delivery === "resumed" };
  }

  async #find(id: string, revision?: string): Promise<Waiting> {
    const call = await this.#parked.get(id);
    if (!call) throw gone();
    if (revision !== undefined && revision !== revisionOf(call)) throw stale();
    return call;
  }

  async #detailsOf(call: Waiting): Promise<Details> {
    const revision = revisionOf(call);
    const details = this.#latest?.revision === revision ? this.#latest.details : await this.#parked.detailsOf(call);
    if (!details) throw await this.#parked.get(call.id) ? stale() : gone();
    this.#latest = { revision, details };
    return details;
  }
}

/** The page cuts nothing, so it has no use for "view". */
function choicesOf({ choices }: Waiting): WaitingCall["choices"] {
  return choices.flatMap(({ answer, ...rest }) => answer === "view" ? [] : { answer, ...rest });
}

function gone(): RouteError {
  return new RouteError("GONE", "This call no longer waits. It was answered or cancelled, or it has expired.");
}

function stale(): RouteError {
  return new RouteError("STALE", "This call is no longer as it was shown. Look at it again before you answer.");
}
