import { join } from "node:path";
import type { Answer, ApprovalRequest, Caller, Choice } from "../calls/caller.ts";
import type { FileDiff } from "../core/file_diff.ts";
import { Layer } from "../changes/overlay/layer.ts";
import { isMissing } from "../core/files/disk.ts";
import { LIMITS } from "../core/limits.ts";
import { ConfigError } from "../core/result.ts";
import { idOf } from "../core/sha256.ts";
import type { HomeFolders } from "../state/home.ts";
import { LiveRecords } from "../state/live_records.ts";
import { makePrivateFolder, RecordFolder, removeIfThere, writePrivateFile } from "../state/private_file.ts";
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
  /** The caller's session, if "session" is on offer. */
  session?: Approval["session"];
  /** Absent if an older release parked the call. */
  outline?: Outline;
  /** The id under which the call's process waits for the answer, or did. */
  waiter?: string;
  /** The length of the uncut text, if `text` is cut. It has a file of its own, so that listing need not read it. */
  wholeLength?: number;
  expires: number;
}

/** What the console lists of a call. */
export interface Outline
  extends Pick<ApprovalRequest, "classes" | "reason">, Pick<Caller, "frontend" | "client" | "tag"> {
  through: string[];
  summary: string;
  fileCount: number;
}

/** The rest of what the console shows. It has a file of its own too. */
export interface Details extends Pick<ApprovalRequest, "args" | "warnings" | "ran"> {
  files?: FileDiff[];
}

/** What a person has said to a parked call. */
export interface Reply {
  answer: Answer;
  /** With a no: a sentence for the model. */
  message?: string;
  by?: "toolcrib approve" | "console";
}

/**
 * What became of an answer. "resumed" if the call was still waiting for it, and "stored" if its client must repeat it.
 * "gone" and "stale" mean that it had no effect, since the call has left the list or is no longer as it was shown.
 */
export type Delivery = "resumed" | "stored" | "gone" | "stale";

/** A parked call whose process waits for the answer. Disposal leaves it parked. */
export interface Waiter extends Disposable {
  /** False once it is answered, or has been dismissed or parked anew. */
  isWaiting(): boolean;
  /** Ends the wait, and gives the answer if one has come. With `withdraw`, an unanswered call leaves the list. */
  leave(withdraw: boolean): Reply | undefined;
}

export type NewCall = Omit<ParkedCall, "expires" | "wholeLength" | "waiter">;

/** The parts of a call that may be large. */
export interface Attachments {
  wholeText?: string;
  details?: Details;
}

/** How many characters of uncut text the parked calls may hold together. The oldest calls make room. */
const WHOLE_TEXTS = 256 * 2 ** 20;

export type Waiting = ParkedCall & { id: string };

type Pass = Pick<ParkedCall, "expires" | "layer"> & Pick<Reply, "by">;

/** The calls that wait for a person, and a one-time pass for each that has been approved. */
export class Parked {
  readonly #waiting: RecordFolder<ParkedCall>;
  readonly #passes: RecordFolder<Pass>;
  readonly #refusals: RecordFolder<{ expires: number; message: string }>;
  readonly #waiters: LiveRecords<{ until: number }, Reply>;

  constructor(private readonly home: HomeFolders, private readonly now: () => number = Date.now) {
    this.#waiting = new RecordFolder(join(home.state, "parked"), 1);
    this.#passes = new RecordFolder(join(home.state, "parked", "approved"), 1);
    this.#refusals = new RecordFolder(join(home.state, "parked", "declined"), 1);
    this.#waiters = new LiveRecords(join(home.state, "waiters"), 1);
  }

  /** Repeating a call does not park it twice. */
  park(call: NewCall & Pick<ParkedCall, "waiter">, { wholeText, details }: Attachments = {}): void {
    using _lock = this.#lock();
    const id = parkedId(call.key);
    const wholeLength = wholeText?.length;
    let room = WHOLE_TEXTS - (wholeLength ?? 0);
    for (const [newer, other] of this.#list().filter((other) => other.id !== id).reverse().entries()) {
      room -= other.wholeLength ?? 0;
      if (newer + 1 >= LIMITS.parkedCalls || (room < 0 && other.wholeLength)) this.#dismiss(other.id);
    }
    if (wholeText !== undefined) writePrivateFile(this.#fileOf(id, "txt"), wholeText);
    if (details) writePrivateFile(this.#fileOf(id, "details"), JSON.stringify(details));
    this.#waiting.put(id, { ...call, wholeLength, expires: this.now() + LIMITS.parkedMs });
  }

  /** Parks a call, and has its answer sent to this process. `until` is shown to the person. */
  parkAndWait(call: NewCall, attachments: Attachments, until: number): Waiter {
    const id = parkedId(call.key);
    using stack = new DisposableStack();
    const waiter = stack.use(this.#waiters.publish({ until }));
    this.park({ ...call, waiter: waiter.id }, attachments);
    const held = stack.move();
    const isWaiting = () => this.#waiting.get(id)?.waiter === waiter.id;
    const leave = (withdraw: boolean) => {
      using _lock = this.#lock();
      const reply = waiter.message();
      held.dispose();
      if (withdraw && isWaiting()) this.#dismiss(id);
      return reply;
    };
    return { isWaiting, leave, [Symbol.dispose]: () => held.dispose() };
  }

  /** Takes a call off the list, since it is asked about in another way. One that a client waits for stays. */
  withdraw(key: string): void {
    const call = this.get(parkedId(key));
    if (!call || this.waitsUntil(call)) return;
    using _lock = this.#lock();
    this.#dismiss(call.id);
  }

  /** Until when the call's client waits for the answer, if it still does. */
  waitsUntil({ waiter }: Waiting): number | undefined {
    return waiter === undefined ? undefined : this.#waiters.get(waiter)?.until;
  }

  /** Throws if the call has been dismissed meanwhile, so that a cut text is never taken for the whole. */
  wholeTextOf(call: Waiting): string {
    const text = this.#attachment(call, "txt");
    if (text !== undefined) return text;
    throw new ConfigError(`The call "${call.id}" is no longer waiting. Have the client repeat it.`);
  }

  detailsOf(call: Waiting): Details | undefined {
    const text = this.#attachment(call, "details");
    return text === undefined ? undefined : JSON.parse(text);
  }

  get(id: string): Waiting | undefined {
    const call = this.#waiting.get(id);
    return call && call.expires > this.now() ? call : undefined;
  }

  /** Oldest first. */
  list(): Waiting[] {
    using _lock = this.#lock();
    return this.#list();
  }

  /** Acts on a person's answer to the call as it was shown. Of several answers to one call, only the first counts. */
  answer(shown: Waiting, answer: Answer, more: Omit<Reply, "answer"> = {}): Delivery {
    using _lock = this.#lock();
    const call = this.get(shown.id);
    if (!call) return "gone";
    if (revisionOf(call) !== revisionOf(shown)) return "stale";
    const reply = { answer, ...more };
    const isSent = call.waiter !== undefined && this.#waiters.send(call.waiter, reply);
    if (!isSent) this.store(call, reply);
    this.#dismiss(call.id);
    return isSent ? "resumed" : "stored";
  }

  /** Keeps an answer for when the client repeats the call. */
  store(call: NewCall, { answer, message, by }: Reply): void {
    const expires = this.now() + LIMITS.parkedMs;
    if (answer === "yes") {
      const keys = [call.key, call.earlierKey ?? [], call.firstKeys ?? []].flat();
      for (const key of keys) this.#passes.put(key, { expires, layer: call.layer, by });
      return;
    }
    if (call.layer) Layer.drop(this.home, call.layer);
    if (answer !== "no") {
      new Remembered(this.home).addAnswer(call.approval, answer, call.session?.id, call.session?.pid);
    } else if (message) this.#refusals.put(call.key, { expires, message });
  }

  /** The layers of the commands that wait for a yes, or have one. */
  layers(): string[] {
    return [...this.#waiting.list(), ...this.#passes.list()]
      .flatMap(({ layer, expires }) => layer && expires > this.now() ? layer : []);
  }

  /** Spends the answer that is kept for a call, if there is one. */
  take(key: string): Reply | undefined {
    const refusal = this.#spend(this.#refusals, key);
    if (refusal) return { answer: "no", message: refusal.message };
    const pass = this.#spend(this.#passes, key);
    return pass && { answer: "yes", by: pass.by };
  }

  #spend<T extends { expires: number }>(records: RecordFolder<T>, key: string): T | undefined {
    const record = records.get(key);
    return record && records.remove(key) && record.expires > this.now() ? record : undefined;
  }

  #list(): Waiting[] {
    for (const records of [this.#passes, this.#refusals]) {
      for (const { id, expires } of records.list()) if (expires <= this.now()) records.remove(id);
    }
    const waiting: Waiting[] = [];
    for (const call of this.#waiting.list()) {
      if (call.expires > this.now()) waiting.push(call);
      else this.#dismiss(call.id);
    }
    return waiting.sort((a, b) => a.expires - b.expires);
  }

  #dismiss(id: string): void {
    this.#waiting.remove(id);
    removeIfThere(this.#fileOf(id, "txt"));
    removeIfThere(this.#fileOf(id, "details"));
  }

  /** Gives nothing unless the file belongs to the call as it was listed. */
  #attachment(shown: Waiting, kind: "txt" | "details"): string | undefined {
    using _lock = this.#lock();
    const call = this.#waiting.get(shown.id);
    try {
      return call && revisionOf(call) === revisionOf(shown)
        ? Deno.readTextFileSync(this.#fileOf(call.id, kind))
        : undefined;
    } catch (error) {
      if (!isMissing(error)) throw error;
    }
  }

  #fileOf(id: string, kind: "txt" | "details"): string {
    return join(this.#waiting.folder, `${id}.${kind}`);
  }

  /** Nothing is awaited under this lock, so the wait for it is short. */
  #lock(): Disposable {
    const folder = join(this.home.state, "locks");
    makePrivateFolder(folder);
    const file = Deno.openSync(join(folder, "parked.lock"), { create: true, write: true, mode: 0o600 });
    file.lockSync(true);
    return file;
  }
}

export function parkedId(key: string): string {
  return key.slice(0, 8);
}

/** Stands for all that a person is shown of a call, and all that an answer to it would allow. */
export function revisionOf({ key, text, choices, session }: ParkedCall): string {
  return idOf(JSON.stringify([key, text, choices, session]));
}
