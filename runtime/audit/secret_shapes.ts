import { REDACTED } from "./secrets.ts";

// Each pattern starts at a fixed prefix or at the start of a word and cannot run over the next such start and then
// fail, which keeps the time linear.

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
  ].join("|") + ")|-----BEGIN [A-Z ]{0,30}PRIVATE KEY[^]*?(?:-----END [A-Z ]{0,50}-----|$)",
  "g",
);
const AFTER_PREFIX = /(\b[Bb]earer {1,4}|hooks\.slack\.com\/services\/)[\w.~+/=-]{12,}/g;
const USER_INFO = /:\/\/[^\s/?#]+@/g;
const USER_OPTION = /((?<!\S)(?:-u|--user|--proxy-user)[ =]["']?[^\s:]{1,128}:)[^\s"']+/g;

const NAME = /(?<![\w.%-])([\w.%-]+)(?:\\?["']?\]?[ \t]{0,8}([:=])[ \t]{0,8}|[ \t]{1,8}(?!-))/g;
const QUOTED = /\\"[^]*?(?:\\"|$)|"(?:[^"\\]|\\[^])*"?|'[^']*'?/y;
const REST_OF_LINE = /[^\r\n"']+/y;
const QUERY_VALUE = /[^\s&#"']+/y;
const WORD = /(?:(?:Bearer|Basic) )?(?:\\[^]|\S)+/y;

/** Whether a key, header or variable of this name usually holds a secret, however it is spelt. */
export function isSecretName(name: string): boolean {
  return SECRET_NAME.test(name.toLowerCase().replace(/%[\da-f]{2}|[^a-z]/g, "")) || KEY_VARIABLE.test(name) ||
    SECRET_LAST_WORD.test(name.replace(/(?<=[a-z])(?=[A-Z])/g, "_").toLowerCase());
}

/** Replaces what looks like a secret: known token shapes, a URL's user and the values of secret-like names. */
export function withoutSecretShapes(text: string): string {
  const plain = text.replace(TOKEN, REDACTED).replace(AFTER_PREFIX, `$1${REDACTED}`);
  if (!/[:= \t]/.test(plain)) return plain;
  return withoutNamedValues(plain.replace(USER_INFO, `://${REDACTED}@`).replace(USER_OPTION, `$1${REDACTED}`));
}

function withoutNamedValues(text: string): string {
  let result = "";
  let from = 0;
  NAME.lastIndex = 0;
  for (let match; (match = NAME.exec(text));) {
    const [, name, separator] = match;
    if (!separator && !name.startsWith("-")) continue;
    const inQuery = separator === "=" && /[?&]/.test(text.charAt(match.index - 1));
    if (!isSecretName(name) && !(inQuery && SECRET_IN_QUERY.test(name))) continue;
    const start = NAME.lastIndex;
    const end = endOf(QUOTED, text, start) ??
      endOf(inQuery ? QUERY_VALUE : separator === ":" ? REST_OF_LINE : WORD, text, start);
    if (end === undefined) continue;
    result += text.slice(from, start) + REDACTED;
    from = NAME.lastIndex = end;
  }
  return result + text.slice(from);
}

function endOf(pattern: RegExp, text: string, start: number): number | undefined {
  pattern.lastIndex = start;
  return pattern.test(text) ? pattern.lastIndex : undefined;
}
