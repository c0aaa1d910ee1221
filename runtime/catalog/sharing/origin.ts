// Where a source comes from: as a person writes it, and as the lock file pins it.
import { basename, extname } from "node:path";
import { unescape } from "node:querystring";
import { pathToFileURL } from "node:url";
import { ConfigError } from "../../core/result.ts";

/** `path` is the folder or the tool file within the repository or the package. */
export type GitAddress = { git: string; ref?: string; path?: string };
export type NpmAddress = { npm: string; path?: string };
export type Address = GitAddress | NpmAddress | { local: string };

export type GitOrigin = GitAddress & { commit: string };
export type NpmOrigin = NpmAddress & { version: string; integrity: string };

/** No other machine could fetch a local file or folder, so it is copied to beside the lock file, under its last name. */
export type Origin = GitOrigin | NpmOrigin | { copy: string };

export const SOURCE_NAME = /^[a-z\d][a-z\d_-]{0,63}$/;

const GIT_SCHEME = /^(https?|ssh|git|file):\/\//;
const SCP_LIKE = /^\w[\w.-]*@\w[\w.-]*:(?![-:])[^\s#?]+$/;
const NPM_SPECIFIER = /^((?:@\w[\w.~-]*\/)?\w[\w.~-]*)(?:@([\w.^~*+<>=-]+))?$/;

const FORMS =
  "Give a file or folder, a git URL with #REF or #REF:PATH after it if need be, or npm:NAME[@RANGE][/PATH].";

/** `resolvePath` makes a local path absolute. A git URL keeps its login here, for the one fetch that it was typed for. */
export function parseAddress(text: string, resolvePath: (path: string) => string): Address {
  const refuse = (what: string): never => {
    throw new ConfigError(`${what} ${FORMS}`);
  };
  const pathOf = (given = "") => {
    const path = given.replace(/^\.?\/|\/$/g, "");
    if (path === "" || path === ".") return {};
    return isInnerPath(path) ? { path } : refuse(`${JSON.stringify(given)} is not a path within the source.`);
  };
  if (text.startsWith("npm:")) {
    const [, npm, path] = /^npm:((?:@[^/]*\/)?[^/]*)(.*)$/s.exec(text)!;
    return isNpmSpecifier(npm) ? { npm, ...pathOf(path) } : refuse(`${JSON.stringify(npm)} is not an npm package.`);
  }
  const [, given, ref, path] = /^([^#]*)(?:#([^:]*)(?::(.*))?)?$/s.exec(text)!;
  const isRepositoryPath = /^(?![^/]*:).*\.git\/?$/.test(given);
  const url = isRepositoryPath ? pathToFileURL(resolvePath(given)).href : given;
  const git = url.replace(/^git\+(?=\w+:\/\/)/, "").replace(/^github:/, "https://github.com/");
  if (!GIT_SCHEME.test(git) && !SCP_LIKE.test(git)) {
    const scheme = /^[a-z][\w+]+:(?=[:/@])/i.exec(text)?.[0];
    if (scheme) refuse(`Nothing can be added from an address that starts with ${JSON.stringify(scheme)}.`);
    return text === "" ? refuse("The source is empty.") : { local: resolvePath(text) };
  }
  // The URL may hold a secret, so it is not quoted.
  if (!isGitUrl(withoutLogin(git))) refuse("That git URL is not valid. It cannot have a query.");
  if (ref && !isGitRef(ref)) refuse(`${JSON.stringify(ref)} is not the name of a branch, a tag or a commit.`);
  return { git, ...ref && { ref }, ...pathOf(path) };
}

/** Over HTTP a user's name may itself be a token. Over SSH it is part of the address. */
export function withoutLogin(url: string): string {
  if (url.startsWith("ssh://")) return url.replace(/^(ssh:\/\/[^/:@]*):[^/]*@/, "$1@");
  return url.replace(/^(\w+:\/\/)[^/]*@/, "$1");
}

export function isGitUrl(url: string): boolean {
  if (/[\p{Cc}?#]/u.test(url) || url !== withoutLogin(url)) return false;
  if (SCP_LIKE.test(url)) return true;
  const parsed = GIT_SCHEME.test(url) ? URL.parse(url) : null;
  return parsed !== null && ![parsed.hostname, parsed.username].some((part) => /^(-|%2d)/i.test(part));
}

/** It can be neither an option nor a refspec with a meaning of its own. */
export function isGitRef(ref: string): boolean {
  return /^[\p{L}\p{N}_@][\p{L}\p{M}\p{N}_@.+/#=,-]{0,254}$/u.test(ref) && !ref.includes("..");
}

export function isNpmSpecifier(text: string): boolean {
  return text.length <= 300 && NPM_SPECIFIER.test(text);
}

export function npmNameOf(specifier: string): string {
  return NPM_SPECIFIER.exec(specifier)![1];
}

/** Whether a relative path stays within its folder on every system, and passes through no git folder. */
export function isInnerPath(path: string): boolean {
  const isPlain = (name: string) => !/^(\.git|git~1)?[. ]*$/i.test(name);
  return path.length <= 1024 && !/[\p{Cc}\\:]/u.test(path) && path.split("/").every(isPlain);
}

/** The name that a source gets unless the user gives it one. */
export function defaultSourceName(address: Address): string {
  const stemOf = (path: string) => basename(path, extname(path));
  const [place, path] = "local" in address
    ? [address.local]
    : ["npm" in address ? npmNameOf(address.npm) : unescape(withoutLogin(address.git)), address.path];
  const steps = [...place.split(/[/\\:]/), ...path?.split("/") ?? []];
  const plain = steps.map((step) => stemOf(step).normalize("NFKD").replace(/\p{M}/gu, "").toUpperCase().toLowerCase())
    .map((step) => step.replace(/[^a-z\d_]+/g, "-").replace(/^[-_]+|-+$/g, "").slice(0, 64));
  return plain.findLast((step) => !/^(|git|tools?|opencode|src|dist|lib|index|mod)$/.test(step)) ?? "tools";
}

/** What to fetch for the newest version of a source. A copy has no address. */
export function addressOf(origin: Origin): GitAddress | NpmAddress | undefined {
  if ("git" in origin) return { git: origin.git, ref: origin.ref, path: origin.path };
  return "npm" in origin ? { npm: origin.npm, path: origin.path } : undefined;
}

export function originInWords(origin: Origin): string {
  if ("copy" in origin) return `a copy of ${origin.copy}`;
  const { path } = origin;
  if ("npm" in origin) return `npm:${origin.npm}${path ? `/${path}` : ""} (version ${origin.version})`;
  const within = `${origin.ref ?? ""}${path ? `:${path}` : ""}`;
  return `${origin.git}${within && `#${within}`} (commit ${origin.commit.slice(0, 12)})`;
}
