import { join } from "node:path";
import type { Answer, Choice } from "../calls/caller.ts";
import { Layer } from "../changes/overlay/layer.ts";
import { isMissing } from "../core/files/disk.ts";
import { LIMITS } from "../core/limits.ts";
import { ConfigError } from "../core/result.ts";
import type { HomeFolders } from "../state/home.ts";
import { RecordFolder, removeIfThere, writePrivateFile } from "../state/private_file.ts";
import { type Approval, Remembered } from "./remembered.ts";

/** A call from a client that cannot ask, kept for `toolcrib approve`. */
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
  /** The length of the uncut text, if `text` is cut. It has a file of its own, so that listing need not read it. */
  wholeLength?: number;
  expires: number;
}

/** How many characters of uncut text the parked calls may hold together. The oldest calls make room. */
const WHOLE_TEXTS = 256 * 2 ** 20;

export type Waiting = ParkedCall & { id: string };

/** The calls that wait for `toolcrib approve`, and a one-time pass for each that it has approved. */
export class Parked {
  readonly #waiting: RecordFolder<ParkedCall>;
  readonly #passes: RecordFolder<Pick<ParkedCall, "expires" | "layer">>;

  constructor(private readonly home: HomeFolders, private readonly now: () => number = Date.now) {
    this.#waiting = new RecordFolder(join(home.state, "parked"), 1);
    this.#passes = new RecordFolder(join(home.state, "parked", "approved"), 1);
  }

  /** Gives the call's id. Repeating a call does not park it twice. */
  park(call: Omit<ParkedCall, "expires" | "wholeLength">, wholeText?: string): string {
    const id = call.key.slice(0, 8);
    const wholeLength = wholeText?.length;
    let room = WHOLE_TEXTS - (wholeLength ?? 0);
    for (const [newer, other] of this.list().filter((other) => other.id !== id).reverse().entries()) {
      room -= other.wholeLength ?? 0;
      if (newer + 1 >= LIMITS.parkedCalls || (room < 0 && other.wholeLength)) this.dismiss(other);
    }
    if (wholeText !== undefined) writePrivateFile(this.#wholeTextFile(id), wholeText);
    this.#waiting.put(id, { ...call, wholeLength, expires: this.now() + LIMITS.parkedMs });
    return id;
  }

  /** Throws if the call has been dismissed meanwhile, so that a cut text is never taken for the whole. */
  wholeTextOf({ id }: Waiting): string {
    try {
      return Deno.readTextFileSync(this.#wholeTextFile(id));
    } catch (error) {
      if (!isMissing(error)) throw error;
      throw new ConfigError(`The call "${id}" is no longer waiting. Have the client repeat it.`);
    }
  }

  /** Oldest first. */
  list(): Waiting[] {
    for (const { id, expires } of this.#passes.list()) if (expires <= this.now()) this.#passes.remove(id);
    const waiting: Waiting[] = [];
    for (const call of this.#waiting.list()) {
      if (call.expires > this.now()) waiting.push(call);
      else this.dismiss(call);
    }
    return waiting.sort((a, b) => a.expires - b.expires);
  }

  dismiss({ id }: Waiting): void {
    removeIfThere(this.#wholeTextFile(id));
    this.#waiting.remove(id);
  }

  /** Acts on a person's answer, so that the call passes if the client repeats it. */
  answer(call: Waiting, answer: Answer): void {
    if (answer === "yes") return this.approve(call);
    this.dismiss(call);
    if (call.layer) Layer.drop(this.home, call.layer);
    if (answer !== "no") new Remembered(this.home).addAnswer(call.approval, answer);
  }

  /** Lets the call that the person was shown pass once. */
  approve(call: Waiting): void {
    const pass = { expires: this.now() + LIMITS.parkedMs, layer: call.layer };
    this.#passes.put(call.key, pass);
    for (const key of [call.earlierKey ?? [], call.firstKeys ?? []].flat()) this.#passes.put(key, pass);
    this.dismiss(call);
  }

  /** The layers of the commands that wait for a yes, or have one. */
  layers(): string[] {
    return [...this.list(), ...this.#passes.list()].flatMap(({ layer }) => layer ?? []);
  }

  /** Spends the call's pass, if it has one. */
  take(key: string): boolean {
    const pass = this.#passes.get(key);
    return pass !== undefined && this.#passes.remove(key) && pass.expires > this.now();
  }

  #wholeTextFile(id: string): string {
    return join(this.#waiting.folder, `${id}.txt`);
  }
}
