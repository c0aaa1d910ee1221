// Some files are secret only because of what they hold: a key under a name of its owner's choosing, or a settings file
// with a token in it. Reading every file would be too slow, so the scan reads only those whose names suggest it.

/** A larger file is not a key. A larger settings file is hidden without being read. */
const MAX_BYTES = 256 * 1024;

const SETTINGS =
  /(^|\/)(\.npmrc|\.yarnrc(\.yml)?|\.gitconfig|\.gitmodules|pip\.conf|\.git\/(.+\/)?config(\.worktree)?)$/i;
const KEY_WORD = /rsa|dsa|ed25519|key|secret|private|identity|cred|service.?account|adminsdk/i;
/** No extension, or one that a key has and source code has not. */
const KEY_EXTENSION = /^\.?[^.]*$|\.(json|ya?ml|txt|asc|priv|private|bak|old|orig)$/i;

const PRIVATE_KEY =
  /-----BEGIN [A-Z ]{0,20}PRIVATE KEY( BLOCK)?-----(\s|\\[rn])+(Proc-Type:|Version:|Comment:|[\w+/]{40})/;

/** An HTTP token is often given as the user's name, with no password. Other schemes' user names are no secret. */
const URL_LOGIN = /(?<=\bhttps?:\/\/)[^\s/"']+@|(?<=:\/\/)[^\s/"':]*:[^\s/"']+@/gi;
const SECRET_SETTING = /(_auth|token|passw(or)?d|\bpass|secret|authident|\bkey|api_?key|extraheader)"?\s*[=:]/i;
const VARIABLE_VALUE = /[=:]\s*"?\$\{?\w+(:?-|\?)?\}?"?\s*$/;

/** What `placeholderOf` gives. It is no secret, and a clone's next push needs it. */
const PLACEHOLDER = String.raw`toolcrib-\w+-placeholder`;
const PLACEHOLDER_LOGIN = new RegExp(String.raw`^([\w.-]*:${PLACEHOLDER}|${PLACEHOLDER}(:(x-oauth-basic)?)?)@$`);
const PLACEHOLDER_VALUE = new RegExp(String.raw`^[^=]*=\s*"?${PLACEHOLDER}"?\s*$`);

/** Whether programs cannot work without this file, and so get a copy of it that lacks the credentials. */
export function isSettingsFile(path: string): boolean {
  return SETTINGS.test(path);
}

export function mayHoldSecret(path: string, name: string): boolean {
  return isSettingsFile(path) || (KEY_WORD.test(name) && KEY_EXTENSION.test(name));
}

/** Reads the file, so call it only if `mayHoldSecret` is true. */
export function holdsSecret(file: string): boolean {
  return isSettingsFile(file) ? holdsCredentials(file) : PRIVATE_KEY.test(smallText(file) ?? "");
}

/** For a file that is known to hold settings. One that cannot be read may hold anything. */
export function holdsCredentials(file: string): boolean {
  const text = smallText(file);
  return text === undefined || maskedCopyOf(file) !== text;
}

/** What a program is shown in place of a settings file. `undefined` if the file cannot be read. */
export function maskedCopyOf(file: string): string | undefined {
  const text = smallText(file);
  if (text === undefined) return undefined;
  // An .npmrc is protected by its name, so only what is plainly a setting or a comment is shown.
  const shown = /\.npmrc$/i.test(file) ? text.replace(/^(?![ \t]*([#;]|\r?$)|.*=).+/gm, "") : text;
  return withoutCredentials(shown);
}

/** The text of a settings file, with no login in a URL and no line that sets a credential. */
export function withoutCredentials(text: string): string {
  const setsCredential = (line: string) =>
    SECRET_SETTING.test(line) && !VARIABLE_VALUE.test(line) && !PLACEHOLDER_VALUE.test(line);
  const lines = text.split(/(?<=\n)/).filter((line) => !setsCredential(line.replace(URL_LOGIN, "")));
  return lines.join("").replace(URL_LOGIN, (login) => PLACEHOLDER_LOGIN.test(login) ? login : "");
}

function smallText(file: string): string | undefined {
  try {
    const { isFile, size } = Deno.statSync(file);
    return isFile && size <= MAX_BYTES ? Deno.readTextFileSync(file) : undefined;
  } catch {
    return undefined;
  }
}
