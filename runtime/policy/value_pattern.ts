// One pattern against one value. A value can be read as text, a path, a URL or a command, and the tool decides which.
// So a rule that restricts matches if any reading does, and one that approves only if every likely reading does.
import { fold, type Matcher, pathGlob, textGlob } from "../core/glob.ts";
import { lexicalPath } from "./lexical_path.ts";
import { bareText, isPlainCommand, simpleCommands } from "./shell_words.ts";
import { asUrl, urlMatcher } from "./urls.ts";

export interface Reading {
  /** Where the value really leads, if it is a path argument. */
  real?: string;
  command: boolean;
  /** The argument's name says that it is a URL, even if it has no scheme. */
  address: boolean;
}

export type ValueMatcher = (value: unknown, reading: Reading) => boolean;

/** As in `protect`, a glob covers all beneath what it names, and one with no slash matches at any depth. */
export function widenedGlobs(glob: string): string[] {
  const trimmed = glob.replace(/\/+$/, "");
  const roots = trimmed.includes("/") || trimmed === "**" ? [trimmed] : [trimmed, `**/${trimmed}`];
  return roots.map((root) => /(^|\/)\*\*$/.test(root) ? root : `${root}/**`);
}

export function pathMatcher(glob: string, wide: boolean): Matcher {
  if (!wide) return pathGlob(glob.endsWith("/") ? `${glob}**` : glob, { ignoreCase: false });
  // Widened, these would match every path.
  if (/^[./]*$/.test(glob)) return pathGlob(glob);
  const matchers = widenedGlobs(glob).map((widened) => pathGlob(widened));
  return (path) => matchers.some((matches) => matches(path));
}

export function restricting(pattern: string): ValueMatcher {
  const text = textGlob(pattern, { ignoreCase: true });
  const command = textGlob(bareText(pattern), { ignoreCase: true });
  const path = pathMatcher(pattern, true);
  const pathAnywhere = /^[./]*$/.test(pattern) ? path : pathMatcher(`**/${pattern}`, true);
  const url = urlMatcher(pattern, true);
  return (value, reading) => {
    if (typeof value !== "string") return sameLiteral(pattern, value) || text(String(value));
    if (fold(value) === fold(pattern)) return true;
    if (reading.real !== undefined && (path(value) || path(reading.real))) return true;
    if (text(value.trim())) return true;
    if (reading.command && [bareText(value), ...simpleCommands(value)].some(command)) return true;
    const address = url && addressIn(value, reading);
    if (address && url(address)) return true;
    const lexical = lexicalPath(value);
    // The workspace's own place is not known here, so a path from outside may enter it at any name.
    return !asUrl(value) && /^(\/|\.\.\/|~\/|[a-z]:\/)/i.test(lexical) ? pathAnywhere(lexical) : path(lexical);
  };
}

export function approving(pattern: string): ValueMatcher {
  const text = textGlob(pattern);
  const command = textGlob(spaced(pattern));
  const path = pathMatcher(pattern, false);
  const url = urlMatcher(pattern, false);
  const everything = /^\*+$/.test(pattern);
  const otherScheme = /^(?!https?:)[a-z][a-z\d+.-]*:\/\//i.test(pattern);
  return (value, reading) => {
    if (typeof value !== "string") return typeof value !== "object" && (sameLiteral(pattern, value) || everything);
    if (reading.real !== undefined && !(path(value) && path(reading.real))) return false;
    if (value === pattern) return true;
    if (reading.command && !isPlainCommand(value)) return false;
    if (/(^|[\s/\\=])\.\.($|[\s/\\])/.test(reading.command ? bareText(value) : value) && !asUrl(value)) return false;
    if (everything) return true;
    if (!otherScheme && (reading.address || asUrl(value) || /^https?:/i.test(pattern))) {
      const address = addressIn(value, reading);
      // Parsers disagree on where the host of such a URL ends.
      return !/[\s\\\p{Cc}]/u.test(value) && address !== undefined && url !== undefined && url(address);
    }
    return reading.real !== undefined || (reading.command ? command(spaced(value)) : text(value));
  };
}

function addressIn(value: string, { address }: Reading): URL | undefined {
  return asUrl(value) ?? (address ? asUrl(`https://${value.trim()}`) : undefined);
}

function spaced(text: string): string {
  return text.replace(/[ \t]+/g, " ").trim();
}

function sameLiteral(pattern: string, value: unknown): boolean {
  if (typeof value === "number") return pattern.trim() !== "" && Number(pattern) === value;
  return typeof value === "boolean" && (value ? /^(true|yes|on)$/i : /^(false|no|off)$/i).test(pattern);
}
