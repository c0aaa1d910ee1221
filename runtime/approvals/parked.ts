import type { Answer, ApprovalRequest, Caller, Choice } from "../calls/caller.ts";
import type { FileDiff } from "../core/file_diff.ts";
import { Layer } from "../changes/overlay/layer.ts";
import { LIMITS } from "../core/limits.ts";
import { ConfigError } from "../core/result.ts";
import { idOf } from "../core/sha256.ts";
import type { HomeFolders } from "../state/home.ts";
import type { Presences, Records, Store } from "../state/store.ts";
import { type Approver, type Asker, mayApprove } from "./approvers.ts";
import { type Approval, Remembered } from "./remembered.ts";

/** A call from a client that cannot ask, kept for `toolcrib approve` and the console. */
export interface ParkedCall {
  /** A digest of the arguments and the whole diff. Only a call with the same one can use the answer. */
  key: string;
  /** For changes that a tool staged after a first yes: the key of that yes, which the repeated call needs again. */
  earlierKey?: string;
  /** The keys of the yeses before that one, as for a command that has been asked about several hosts. */
  firstKeys?: string[];
  /** For a command that has run: the id of the layer that holds its changes. */
  layer?: string;
  text: string;
  choices: Choice[];
  /** What "always" would store; with the scope, what the narrower choice would. */
  approval: Approval;
  /** Those of the person who called. */
  aliases?: string[];
  /** The caller's session, if "session" is on offer. */
  session?: Approval["session"];
  /** Absent if an older release parked the call. */
  outline?: Outline;
  /** The id under which the call's process waits for the answer, or did. */
  waiter?: string;
  /** The length of the uncut text, if `text` is cut. It is an attachment, so that listing need not read it. */
  wholeLength?: number;
  /** An answer is on its way to the caller, so no other counts. */
  isAnswered?: true;
  expires: number;
}

/** What the console lists of a call. */
export interface Outline
  extends Pick<ApprovalRequest, "classes" | "reason">, Pick<Caller, "frontend" | "client" | "tag"> {
  person?: string;
  through: string[];
  summary: string;
  fileCount: number;
}

/** The rest of what the console shows. It is an attachment too. */
export interface Details extends Pick<ApprovalRequest, "args" | "warnings" | "ran"> {
  files?: FileDiff[];
}

/** What a person has said to a parked call. */
export interface Reply {
  answer: Answer;
  /** With a no: a sentence for the model. */
  message?: string;
  by?: "toolcrib approve" | "console";
  approver?: Approver;
}

/**
 * What became of an answer. "resumed" if the call was still waiting for it, and "stored" if its client must repeat it.
 * "gone" and "stale" mean that it had no effect, since the call has left the list or is no longer as it was shown.
 * Nor has a "refused" one, which is a yes that only an approver other than the caller could give.
 */
export type Delivery = "resumed" | "stored" | "gone" | "stale" | "refused";

/** A parked call whose process waits for the answer. Disposal leaves it parked. */
export interface Waiter extends AsyncDisposable {
  /** False if the call was on the list already. */
  isNew: boolean;
  /** False once it is answered, or has been dismissed or parked anew. */
  isWaiting(): Promise<boolean>;
  /** Ends the wait, and gives the answer if one has come. With `withdraw`, an unanswered call leaves the list. */
  leave(withdraw: boolean): Promise<Reply | undefined>;
}

export type NewCall = Omit<ParkedCall, "expires" | "wholeLength" | "waiter" | "isAnswered">;

/** The parts of a call that may be large. */
export interface Attachments {
  wholeText?: string;
  details?: Details;
}

/** How many characters of uncut text the parked calls may hold together. The oldest calls make room. */
const WHOLE_TEXTS = 256 * 2 ** 20;

/** How often, and how long each time, a caller that leaves waits for an answer that is on its way. */
const HANDOVER = { tries: 100, pauseMs: 20 };

export type Waiting = ParkedCall & { id: string };

type Pass = Pick<ParkedCall, "expires" | "layer"> & Pick<Reply, "by" | "approver">;

/**
 * The calls that wait for a person, and a one-time pass for each that has been approved. Each step is one atomic change
 * in the store, in an order in which a crash or a fault between two can lose an answer, but never repeat one.
 */
export class Parked {
  readonly #waiting: Records<ParkedCall>;
  readonly #passes: Records<Pass>;
  readonly #refusals: Records<{ expires: number; message: string } & Pick<Reply, "approver">>;
  readonly #waiters: Presences<{ until: number }, Reply>;
  readonly #remembered: Remembered;

  constructor(store: Store, private readonly home: HomeFolders, private readonly now: () => number = Date.now) {
    this.#waiting = store.records("parked", 1);
    this.#passes = store.records("parked/approved", 1);
    this.#refusals = store.records("parked/declined", 1);
    this.#waiters = store.presences("waiters", 1);
    this.#remembered = new Remembered(store);
  }

  /** Repeating a call does not park it twice. Says whether it is new on the list. */
  async park(call: NewCall & Pick<ParkedCall, "waiter">, { wholeText, details }: Attachments = {}): Promise<boolean> {
    const id = parkedId(call.key);
    const wholeLength = wholeText?.length;
    const listed = await this.list();
    let room = WHOLE_TEXTS - (wholeLength ?? 0);
    let ownCalls = 1;
    for (const other of listed.filter((other) => other.id !== id).reverse()) {
      room -= other.wholeLength ?? 0;
      const isOneTooMany = other.approval.principal === call.approval.principal && ++ownCalls > LIMITS.parkedCalls;
      if (isOneTooMany || (room < 0 && other.wholeLength)) await this.#waiting.replace(other);
    }
    const attachments = { txt: wholeText, details: details && JSON.stringify(details) };
    await this.#waiting.put(id, { ...call, wholeLength, expires: this.now() + LIMITS.parkedMs }, { attachments });
    return !listed.some(({ key }) => key === call.key);
  }

  /** Parks a call, and has its answer sent to this process. `until` is shown to the person. */
  async parkAndWait(call: NewCall, attachments: Attachments, until: number): Promise<Waiter> {
    await using stack = new AsyncDisposableStack();
    const waiter = stack.use(await this.#waiters.publish({ until }));
    const isNew = await this.park({ ...call, waiter: waiter.id }, attachments);
    const held = stack.move();
    const own = async () => {
      const found = await this.#waiting.get(parkedId(call.key));
      return found?.waiter === waiter.id ? found : undefined;
    };
    // An answer that is on its way must arrive first, or it would be kept for a call that nobody wants any more.
    const takeOffList = async () => {
      for (let tries = 0; tries < HANDOVER.tries; tries++) {
        const found = await own();
        if (!found || (!found.isAnswered && await this.#waiting.replace(found))) return;
        await new Promise((resolve) => setTimeout(resolve, HANDOVER.pauseMs));
      }
    };
    return {
      isNew,
      isWaiting: async () => await own() !== undefined,
      leave: async (withdraw) => {
        if (withdraw) await takeOffList();
        return (await waiter.close())[0];
      },
      [Symbol.asyncDispose]: () => held.disposeAsync(),
    };
  }

  /** Takes a call off the list, since it is asked about in another way. One that a client waits for stays. */
  async withdraw(key: string): Promise<void> {
    const call = await this.get(parkedId(key));
    if (call && !await this.waitsUntil(call)) await this.#waiting.replace(call);
  }

  /** Until when the call's client waits for the answer, if it still does. */
  async waitsUntil({ waiter }: Waiting): Promise<number | undefined> {
    return waiter === undefined ? undefined : (await this.#waiters.get(waiter))?.until;
  }

  /** Throws if the call has been dismissed meanwhile, so that a cut text is never taken for the whole. */
  async wholeTextOf(call: Waiting): Promise<string> {
    const text = await this.#attachment(call, "txt");
    if (text !== undefined) return text;
    throw new ConfigError(`The call "${call.id}" is no longer waiting. Have the client repeat it.`);
  }

  async detailsOf(call: Waiting): Promise<Details | undefined> {
    const text = await this.#attachment(call, "details");
    return text === undefined ? undefined : JSON.parse(text);
  }

  async get(id: string): Promise<Waiting | undefined> {
    const call = await this.#waiting.get(id);
    return call && !call.isAnswered && call.expires > this.now() ? call : undefined;
  }

  /** Oldest first. */
  async list(): Promise<Waiting[]> {
    const [calls] = await Promise.all([
      this.#unexpired(this.#waiting),
      this.#unexpired(this.#passes),
      this.#unexpired(this.#refusals),
    ]);
    return calls.filter(({ isAnswered }) => !isAnswered).sort((a, b) => a.expires - b.expires);
  }

  /** Acts on a person's answer to the call as it was shown. Of several answers to one call, only the first counts. */
  async answer(shown: Waiting, answer: Answer, more: Omit<Reply, "answer"> = {}): Promise<Delivery> {
    const call = await this.get(shown.id);
    if (!call) return "gone";
    if (revisionOf(call) !== revisionOf(shown)) return "stale";
    if (answer !== "no" && call.approval.approverAt && !mayApprove(more.approver, askerOf(call))) return "refused";
    const answered = { ...call, isAnswered: true } as const;
    if (!await this.#waiting.replace(call, answered)) return await this.answer(shown, answer, more);

    const reply = { answer, ...more };
    const isSent = call.waiter !== undefined && await this.#waiters.send(call.waiter, reply);
    if (!isSent) await this.store(call, reply);
    // The answer counts by now. If this fails, the record stays off the list until it expires.
    await this.#dropIfAnswered(call.id).catch(() => {});
    return isSent ? "resumed" : "stored";
  }

  /** Keeps an answer for when the client repeats the call. */
  async store(call: NewCall, { answer, message, by, approver }: Reply): Promise<void> {
    const expires = this.now() + LIMITS.parkedMs;
    if (answer === "yes") {
      // A repeated call spends the first of its passes first, so that one is stored last.
      const keys = [call.key, call.earlierKey ?? [], call.firstKeys ?? []].flat();
      for (const key of keys) await this.#passes.put(key, { expires, layer: call.layer, by, approver });
      return;
    }
    if (call.layer) Layer.drop(this.home, call.layer);
    if (answer !== "no") await this.#remembered.addAnswer(call.approval, answer, call.session);
    else if (message) await this.#refusals.put(call.key, { expires, message, approver });
  }

  /** The layers of the commands that wait for a yes, or have one. */
  async layers(): Promise<string[]> {
    return [...await this.#waiting.list(), ...await this.#passes.list()]
      .flatMap(({ layer, expires }) => layer && expires > this.now() ? layer : []);
  }

  /** Spends the answer that is kept for a call, if there is one. */
  async take(key: string): Promise<Reply | undefined> {
    const refusal = await this.#refusals.take(key);
    if (refusal && refusal.expires > this.now()) {
      return { answer: "no", message: refusal.message, approver: refusal.approver };
    }
    const pass = await this.#passes.take(key);
    return pass && pass.expires > this.now() ? { answer: "yes", by: pass.by, approver: pass.approver } : undefined;
  }

  /** Removes the others. */
  async #unexpired<T extends { expires: number }>(records: Records<T>): Promise<(T & { id: string })[]> {
    const [all, now] = [await records.list(), this.now()];
    for (const record of all) if (!(record.expires > now)) await records.replace(record);
    return all.filter(({ expires }) => expires > now);
  }

  /** The client may have parked the call anew meanwhile. */
  async #dropIfAnswered(id: string): Promise<void> {
    const call = await this.#waiting.get(id);
    if (call?.isAnswered) await this.#waiting.replace(call);
  }

  /** Gives nothing unless the text belongs to the call as it was listed. */
  async #attachment(shown: Waiting, kind: "txt" | "details"): Promise<string | undefined> {
    const call = await this.#waiting.get(shown.id);
    return call && revisionOf(call) === revisionOf(shown) ? await this.#waiting.attachment(call, kind) : undefined;
  }
}

export function askerOf({ approval: { principal, approverAt }, aliases }: NewCall): Asker {
  return { principal, aliases, approverAt };
}

export function parkedId(key: string): string {
  return key.slice(0, 8);
}

/** Stands for all that a person is shown of a call, and all that an answer to it would allow. */
export function revisionOf({ key, text, choices, session }: ParkedCall): string {
  return idOf(JSON.stringify([key, text, choices, session]));
}
