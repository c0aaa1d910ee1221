// Tools can read a policy, so an import puts a variable wherever an entry holds what may be a secret. In doubt it does
// so too: that costs the user a variable, and the other mistake costs a token.
import { isSecretName, secretsInText } from "../../audit/secret_shapes.ts";

/** Gives the `${VARIABLE}` that is to stand for a secret. `name` is the nearest thing to a name that the secret has. */
export type NameSecret = (value: string, name: string | undefined) => string;

const REFERENCE = /\$\{[^}]*\}/g;
const PATH = /^(\/|~\/|\.\.?\/|\$\{\w+\}\/|[A-Z]:\\)[^\s=+]*$/;
const SCHEME = /^(Bearer|Basic|Token|ApiKey) +/i;
const NO_SECRET = /^(true|false|yes|no|on|off|none|[01])?$/i;
/** Names that announce where a secret is, or how it is used. */
const ABOUT_A_SECRET = /(file|path|dir|url|uri|endpoint|type|mode|method|limit|tokens)$/i;
const SHORT_SECRET_NAME = /(^|[_-])(key|pat|sig)$/i;
const WORD = /[\w+=-]{16,}/g;
const UUID = /[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/i;
/** A longer one may be a token. */
const USER_IN_URL = /(?<=ssh:\/\/)git(?=@)|(?<=:\/\/)[\w.-]{0,15}:(?=[^\s/@]{1,256}@)/g;
/** A commit or an image's digest looks random, and is public. */
const PINNED_VERSION = /^(git\+|github:).*[@#][\da-f]{7,40}\b|@sha256:[\da-f]{64}$/;

/** `text` with a variable in the place of each secret. `name` is that of its variable, header or option. */
export function withoutLiteralSecrets(text: string, name: string | undefined, nameSecret: NameSecret): string {
  // A fallback is literal text too.
  const checked = text.replace(
    /\$\{((?:env:)?\w+):-([^}]+)\}/g,
    (whole, variable, fallback) => secretMarks(fallback, name ?? variable).includes(1) ? `\${${variable}}` : whole,
  );
  const marks = secretMarks(checked, name);
  let result = "";
  for (let start = 0, end = 0; start < checked.length; start = end) {
    while (end < checked.length && marks[end] === marks[start]) end++;
    const piece = checked.slice(start, end);
    // Quotes may be part of the syntax around the secret, as in JSON.
    const [, before, value, after] = /^(\\?["']?)(.*?)(\\?["']?)$/s.exec(piece)!;
    const isSecret = marks[start] === 1 && /[\p{L}\p{N}]/u.test(value.replace(SCHEME, ""));
    const [scheme = ""] = SCHEME.exec(value) ?? [];
    if (!isSecret) result += piece;
    else if (piece === checked) result += scheme + nameSecret(piece.slice(scheme.length), name);
    else result += before + scheme + nameSecret(value.slice(scheme.length), undefined) + after;
  }
  return result;
}

function secretMarks(text: string, name: string | undefined): Uint8Array {
  const isPath = PATH.test(text) && !(name && /pass|secret(?!.*(file|path|dir))/i.test(name));
  if (isPath || NO_SECRET.test(text)) return new Uint8Array(text.length);
  const marks = secretsInText(text);
  const isNamed = name !== undefined && (isSecretName(name) || SHORT_SECRET_NAME.test(name));
  if (isNamed && !ABOUT_A_SECRET.test(name) && !text.includes("${")) marks.fill(1);
  for (const { 0: word, index } of PINNED_VERSION.test(text) ? [] : text.matchAll(WORD)) {
    const start = /^-[\w-]+=|^[A-Za-z_]+=(?=[^=])/.exec(word)?.[0].length ?? 0;
    if (looksRandom(word.slice(start))) marks.fill(1, index + start, index + word.length);
  }
  const keep = ({ 0: kept, index }: RegExpExecArray) => marks.fill(0, index, index + kept.length);
  for (const match of text.matchAll(REFERENCE)) keep(match);
  if (!isNamed || ABOUT_A_SECRET.test(name)) { for (const match of text.matchAll(USER_IN_URL)) keep(match); }
  return marks;
}

function looksRandom(word: string): boolean {
  const isMixed = (run: string) =>
    (/\d/.test(run) && /[a-z]/i.test(run)) || (run.match(/[a-z][A-Z]/g)?.length ?? 0) > 4;
  return UUID.test(word) || word.split(/[_-]/).some((run) => run.length >= 16 && isMixed(run));
}
