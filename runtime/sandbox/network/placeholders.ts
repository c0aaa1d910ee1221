// Puts the values of host-bound secrets into a request in place of their placeholders, and takes them out of the reply.
// All text here has one character for each byte, as HTTP headers do.
import { Buffer } from "node:buffer";
import { encodingsOf } from "../../audit/secrets.ts";
import type { BoundSecret } from "../../core/manifest.ts";
import { placeholderOf } from "../secret_values.ts";

export interface HeldSecret extends BoundSecret {
  value: string;
}

export type Header = [name: string, value: string];

/** What to find, and what to put in its place. */
type Swaps = Map<string, string>;

const BASIC = /^(basic +)([A-Za-z\d+/]+=*)$/i;

/**
 * The headers to send, with each of `secrets` filled into its own header. `logins` leads from each Basic login that was
 * filled back to the one that came.
 */
export function withValues(
  headers: Header[],
  secrets: HeldSecret[],
): { headers: Header[]; logins: Swaps; isFilled: boolean } {
  const logins: Swaps = new Map();
  const filled = headers.map(([name, text]): Header => {
    const own = secrets.filter(({ header }) => header === name.toLowerCase());
    if (own.length === 0) return [name, text];
    const values = new Replacer(new Map(own.map(({ env, value }) => [placeholderOf(env), bytesOf(value)])));
    const [, scheme, encoded] = BASIC.exec(text) ?? [];
    if (encoded === undefined) return [name, values.replace(text)];
    const login = Buffer.from(encoded, "base64").toString("latin1");
    const real = values.replace(login);
    if (real === login) return [name, text];
    logins.set(btoa(real), encoded);
    return [name, scheme + btoa(real)];
  });
  return { headers: filled, logins, isFilled: filled.some(([, text], at) => text !== headers[at][1]) };
}

/** Leads from each way in which a server may write a value to its placeholder. */
export function echoesOf(secrets: HeldSecret[]): Swaps {
  const pairs = secrets.flatMap(({ env, value }) => {
    // Many servers take a header's bytes for Latin-1, and write that out as UTF-8.
    const forms = [...encodingsOf(value), ...encodingsOf(bytesOf(value))];
    return forms.map((form) => [bytesOf(form), placeholderOf(env)] as const);
  });
  return new Map(pairs);
}

function bytesOf(text: string): string {
  return Buffer.from(text).toString("latin1");
}

/** Replaces in one pass, the longest match first. For text in pieces, it holds back an ending that may start a match. */
export class Replacer {
  readonly #sought: string[];
  #held = "";

  constructor(private readonly swaps: Swaps) {
    this.#sought = [...swaps.keys()].sort((a, b) => b.length - a.length);
  }

  replace(text: string): string {
    return this.#replaceBefore(text, () => text.length).replaced;
  }

  /** Gives the text that is now safe to pass on. */
  push(piece: string): string {
    const text = this.#held + piece;
    const { replaced, end } = this.#replaceBefore(text, (from) => this.#unfinishedStart(text, from));
    this.#held = text.slice(end);
    return replaced;
  }

  /** Gives what was held back. */
  end(): string {
    return this.replace(this.#held);
  }

  /** `limitFrom` gives the first place, from an offset on, at which it is too early to tell what matches. */
  #replaceBefore(text: string, limitFrom: (from: number) => number): { replaced: string; end: number } {
    const next = this.#sought.map((sought) => positionOf(sought, text, 0));
    let replaced = "";
    let from = 0;
    let limit = limitFrom(0);
    for (let at = Math.min(...next); at < limit; at = Math.min(...next)) {
      const found = this.#sought[next.indexOf(at)];
      replaced += text.slice(from, at) + this.swaps.get(found);
      from = at + found.length;
      if (from > limit) limit = limitFrom(from);
      this.#sought.forEach((sought, index) => {
        if (next[index] < from) next[index] = positionOf(sought, text, from);
      });
    }
    return { replaced: replaced + text.slice(from, limit), end: limit };
  }

  #unfinishedStart(text: string, from: number): number {
    const starts = this.#sought.map((sought) => {
      let at = text.indexOf(sought[0], Math.max(from, text.length - sought.length + 1));
      while (at >= 0 && !sought.startsWith(text.slice(at))) at = text.indexOf(sought[0], at + 1);
      return at < 0 ? text.length : at;
    });
    return Math.min(text.length, ...starts);
  }
}

function positionOf(sought: string, text: string, from: number): number {
  const at = text.indexOf(sought, from);
  return at < 0 ? Infinity : at;
}
