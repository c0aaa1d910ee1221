// Finds secrets whose values are not known, by how they look or by the name before them.
import { withoutCovered } from "./secrets.ts";

/** The start of a secret in a text, and its end. */
export type Span = [from: number, to: number];

// These patterns must run in linear time. Each starts at a fixed prefix or at the start of a word, and none can scan
// past the next such start and then fail.

const SECRET_NAME = new RegExp(
  "passw(?:or)?d|passphrase|passcode|secret(?!ar)|credential|authori[sz]ation|cookie|token(?!i[sz]|count|limit|type)|" +
    "(?:api|access|private|signing|encryption|license|master|account|subscription|session|ssh|auth|client)key|" +
    "connectionstring|sessionid",
);
const SECRET_LAST_WORD = /(?:^|[^a-z])(?:pass|pwd|pw|auth|pin|otp|jwt|bearer|dsn)$/;
const KEY_VARIABLE = /^[A-Z\d_]+_KEY$/;
const SECRET_IN_QUERY = /^(?:key|sig|code|(?:.*-)?signature)$/i;

const TOKEN = new RegExp(
  "(?<![A-Za-z\\d])(?:" + [
    "(?:gh[pousr]_|github_pat_|glpat-|npm_|hf_|pypi-|dop_v1_|shpat_|whsec_|ya29\\.|AIza|sk-)[\\w-]{20,}",
    "[sr]k_(?:live|test)_\\w{10,}",
    "(?:xox[a-z]|xapp)-[\\w-]{10,}",
    "A[KS]IA[A-Z\\d]{16}",
    "SG\\.[\\w-]{16,64}\\.[\\w-]{16,}",
    "(?<![_-])eyJ[\\w-]{8,}\\.[\\w-]{2,}\\.[\\w-]*",
  ].join("|") + ")|(?<=hooks\\.slack\\.com/services/)[\\w.~+/=-]{12,}",
  "g",
);
const PRIVATE_KEY = /-----BEGIN [A-Z ]{0,30}PRIVATE KEY[^]*?(?:-----END [A-Z ]{0,50}-----|$)/g;
// In each of the next three, the capture group is the secret and ends the match.
const BEARER = /\b[Bb]earer {1,4}([\w.~+/=-]{12,})/g;
const USER_INFO = /:\/\/([^\s/?#]+)(?=@)/g;
const USER_OPTION = /(?<!\S)(?:-u|--user|--proxy-user)[ =]["']?[^\s:]{1,128}:([^\s"']+)/g;

const NAME = /(?<![\w.%-])([\w.%-]+)(?:\\?["']?\]?[ \t]{0,8}([:=])[ \t]{0,8}|[ \t]{1,8}(?!-))/g;
const QUOTED = /\\"[^]*?(?:\\"|$)|"(?:[^"\\]|\\[^])*"?|'[^']*'?/y;
/** Source code that computes a value: `await`, `new`, a call, or a property that ends a statement or an argument. */
const EXPRESSION =
  /(?:await|new) |[A-Za-z_$][\w$]{0,63}(?:(?:\.[A-Za-z_$][\w$]{0,63}){0,8}\(|(?:\.[A-Za-z_$][\w$]{0,63}){1,8}[;,)])/y;
const REST_OF_LINE = /[^\r\n"']+/y;
const QUERY_VALUE = /[^\s&#"']+/y;
const WORD = /(?:(?:Bearer|Basic) )?(?:\\[^]|\S)+/y;

/** Whether a key, header or variable of this name usually holds a secret, however it is spelt. */
export function isSecretName(name: string): boolean {
  return SECRET_NAME.test(name.toLowerCase().replace(/%[\da-f]{2}|[^a-z]/g, "")) || KEY_VARIABLE.test(name) ||
    SECRET_LAST_WORD.test(name.replace(/(?<=[a-z])(?=[A-Z])/g, "_").toLowerCase());
}

/** Whether a URL's parameter of this name usually holds a secret, though the name is harmless elsewhere. */
export function isSecretParameter(name: string): boolean {
  return SECRET_IN_QUERY.test(name);
}

/** Replaces what looks like a secret, in text that is no command. */
export function withoutSecretShapes(text: string): string {
  return withoutCovered(text, secretsInText(text));
}

/** Marks what looks like a secret with a 1, in text that is no command. */
export function secretsInText(text: string): Uint8Array {
  const covered = new Uint8Array(text.length);
  for (const [from, to] of [...tokenSpans(text), ...spansOf(PRIVATE_KEY, text), ...namedValueSpans(text)]) {
    covered.fill(1, from, to);
  }
  return covered;
}

/** The tokens of well-known services. None holds a character that means anything to a shell. */
export function tokenSpans(text: string): Span[] {
  return spansOf(TOKEN, text);
}

/**
 * The values that follow something that announces a secret: a secret-like name, `Bearer`, `--user` or a URL's scheme.
 */
export function namedValueSpans(text: string): Span[] {
  if (!/[:= \t]/.test(text)) return [];
  const spans = [BEARER, USER_INFO, USER_OPTION].flatMap((pattern) => spansOf(pattern, text));
  NAME.lastIndex = 0;
  for (let match; (match = NAME.exec(text));) {
    const [, name, separator] = match;
    if (!separator && !name.startsWith("-")) continue;
    const inQuery = separator === "=" && /[?&]/.test(text.charAt(match.index - 1));
    if (!isSecretName(name) && !(inQuery && isSecretParameter(name))) continue;
    const start = NAME.lastIndex;
    if (/[ \t]/.test(text[start - 1]) && endOf(EXPRESSION, text, start) !== undefined) continue;
    const end = endOf(QUOTED, text, start) ??
      endOf(inQuery ? QUERY_VALUE : separator === ":" ? REST_OF_LINE : WORD, text, start);
    if (end === undefined) continue;
    spans.push([start, end]);
    NAME.lastIndex = end;
  }
  return spans;
}

function spansOf(pattern: RegExp, text: string): Span[] {
  const spans: Span[] = [];
  pattern.lastIndex = 0;
  for (let match; (match = pattern.exec(text));) {
    const secret = match[1] ?? match[0];
    spans.push([pattern.lastIndex - secret.length, pattern.lastIndex]);
  }
  return spans;
}

function endOf(pattern: RegExp, text: string, start: number): number | undefined {
  pattern.lastIndex = start;
  return pattern.test(text) ? pattern.lastIndex : undefined;
}
