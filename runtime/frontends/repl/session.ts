import { isObject } from "../../core/json.ts";
import { ToolError } from "../../core/result.ts";
import { didYouMean } from "../../core/wording.ts";
import { type Host, type HostOptions, openHost } from "../../host/host.ts";
import type { Dialogue } from "../terminal/dialogue.ts";
import { trustOffer } from "../terminal/offer_trust.ts";

/** The state that a REPL keeps between lines. */
export class Session implements AsyncDisposable {
  readonly id = crypto.randomUUID();
  ended = false;
  /** The data of the last successful call that was not a dry run. */
  previous: Previous;

  private constructor(public host: Host, readonly dialogue: Dialogue, private readonly options: HostOptions) {}

  static async open(given: HostOptions, dialogue: Dialogue): Promise<Session> {
    const offerTrust = trustOffer(() => Promise.resolve({ lines: dialogue.lines }));
    const options = {
      ...given,
      offerTrust,
      watch: true,
      startsAhead: true,
      notify: (line: string) => dialogue.remark(line),
    };
    return new Session(await openHost(options), dialogue, options);
  }

  /** The new host opens first, so that a bad folder or policy leaves the old one in use. */
  async switchWorkspace(folder: string): Promise<void> {
    const old = this.host;
    this.host = await openHost({ ...this.options, workspace: folder });
    await old[Symbol.asyncDispose]();
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.host[Symbol.asyncDispose]();
  }
}

export type Previous = { data: unknown } | undefined;

/** Whether text, as it was typed, refers to the previous result. `$5` and `$HOME` do not. */
export function isReference(typed: string): boolean {
  return /^\$($|[.[])/.test(typed);
}

/** Looks up a reference such as `$.field[0].name` in the previous result. A negative index counts from the end. */
export function resolveReference(reference: string, previous: Previous): unknown {
  if (!previous) throw invalidInput(`${reference} needs a previous result, and no call has succeeded yet.`);
  const step = /\.([^.[\]"'\\]+)|\[(-?\d+)\]/y;
  let value = previous.data;
  for (step.lastIndex = 1; step.lastIndex < reference.length;) {
    const reached = reference.slice(0, step.lastIndex);
    const [found, field, index] = step.exec(reference) ?? [];
    if (!found) throw invalidInput(`${reference} is not of the form $.field[0].name.`);
    value = field === undefined ? itemOf(value, Number(index), reached) : fieldOf(value, field, reached);
  }
  return value;
}

function fieldOf(value: unknown, field: string, reached: string): unknown {
  if (Array.isArray(value)) throw invalidInput(`${reached} is a list. Pick an item, as in ${reached}[0].${field}.`);
  if (!isObject(value)) throw invalidInput(`${reached} is not an object, so it has no "${field}".`);
  if (Object.hasOwn(value, field)) return value[field];
  const names = Object.keys(value).slice(0, 50);
  const hint = didYouMean(field, names) || ` It has: ${names.join(", ") || "nothing"}.`;
  throw invalidInput(`${reached} has no "${field}".${hint}`);
}

function itemOf(value: unknown, index: number, reached: string): unknown {
  if (!Array.isArray(value)) throw invalidInput(`${reached} is not a list, so it has no [${index}].`);
  if (index < value.length && index >= -value.length) return value.at(index);
  throw invalidInput(`${reached} has no [${index}]: its length is ${value.length}.`);
}

function invalidInput(message: string): ToolError {
  return new ToolError(`${message} For plain text, put it in quotes.`, "INVALID_INPUT");
}
