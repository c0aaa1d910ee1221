// Works out, from the names and links that a scan has found, which paths a process must be kept from.
import { realPathOf, targetInfoAt } from "../../core/files/disk.ts";
import { type Protection, READ_ONLY_NAMES, SECRET_PATHS } from "../../core/files/protection.ts";
import {
  absoluteOf,
  ancestorsOf,
  childOf,
  nameOf,
  outermost,
  parentOf,
  relativeTo,
} from "../../core/files/relative_path.ts";
import { STARTUP_PATHS } from "../../core/files/startup_files.ts";
import type { ProtectedPaths } from "../confinement.ts";
import { isSettingsFile } from "./secret_content.ts";

/** What a scan found. Paths are relative to the workspace. */
export interface ScanLists {
  links: string[];
  hidden: string[];
  readOnly: string[];
  startup: string[];
  /** Named pipes, sockets and devices. */
  pipes: string[];
  /** Startup files that are known by their place, such as a server's script. They need not exist. */
  scripts: string[];
  /** Files that are secret because of what they hold. */
  secrets: string[];
  /** Folders that could not be read, and so may hold anything. */
  unlistable: string[];
  /** Folders that the scan did not reach before its limit. */
  unseen: string[];
}

/** Paths to keep a process from, with the links that lead to them. They are absolute. */
interface PathsAndLinks {
  paths: string[];
  links: string[];
}

export interface Conclusions {
  /** What every process is kept from. */
  protectedPaths: ProtectedPaths;
  /** What the scan did not reach. It is hidden too, except from built-in tools, which check each path by its name. */
  unseen: PathsAndLinks;
  /** What a process changes only if a person has approved its call. */
  startup: PathsAndLinks & { anchored: string[] };
  /** Secrets and startup files with harmless names, which checks by name would miss. These paths are relative. */
  disguised: { secrets: string[]; startup: string[] };
}

interface Link {
  path: string;
  target: string;
}

/** Denied at the top of a workspace even before they exist. */
const ALWAYS_DENIED = [".env", ".obsidian", ".ssh", ...READ_ONLY_NAMES];

/** Follows the links that a scan found, and returns the paths for a process's flags and mounts. */
export function conclude(root: string, protection: Protection, seen: ScanLists): Conclusions {
  const absolute = (paths: string[]) => outermost(paths).map((path) => absoluteOf(root, path));
  const links = seen.links.map((path) => {
    const real = realPathOf(absoluteOf(root, path));
    return { path, target: real && relativeTo(root, real) };
  });
  // A link with no target yet could be given one anywhere by writing through it.
  const leaving = links.filter(({ target }) => target === undefined).map(({ path }) => path);
  const inside = links.filter((link): link is Link => link.target !== undefined);

  const literals = protection.literalPaths("protected");
  const likely = [...ALWAYS_DENIED, ...literals];
  const named = [...seen.hidden, ...likely.filter((path) => protection.restrictionOn(path) === "hidden")];
  const linkedSecrets = targetsOf(inside, named, SECRET_PATHS.filter((path) => !protection.isExempt(path)));
  const secrets = [...new Set([...seen.secrets, ...linkedSecrets])]
    .filter((path) => !protection.isExempt(path) && protection.restrictionOn(path) !== "hidden").sort();
  const hidden = [...protection.rules.hidden, ...named, ...secrets, ...seen.unlistable];
  const readOnly = [
    ...protection.rules.readOnly,
    ...protection.literalPaths("denied"),
    ...seen.readOnly,
    ...likely.filter((path) => protection.restrictionOn(path) === "readOnly"),
  ];
  const disguisedStartup = [...seen.scripts, ...targetsOf(inside, [...seen.startup, ...seen.scripts], STARTUP_PATHS)];
  const startup = [...STARTUP_PATHS, ...disguisedStartup, ...seen.startup];

  const unreadable = linksReaching(inside, [...hidden, ...leaving]);
  const unwritable = linksReaching(inside, readOnly).difference(unreadable);
  // Only what is protected by its place needs an anchor. What has a telling name or content is found again if moved.
  const placed = [...protection.rules.hidden, ...named, ...linkedSecrets, ...readOnly]
    .filter((path) => !protection.restrictionOn(`\0/${nameOf(path)}`));
  const parentsOf = (paths: string[]) =>
    [...new Set(paths.map(parentOf))].filter(Boolean).map((path) => absoluteOf(root, path));
  const masked = [...named, ...secrets].filter((path) => isSettingsFile(path) && !protection.isListedByUser(path));
  return {
    protectedPaths: {
      hidden: absolute(hidden),
      readOnly: absolute(readOnly),
      masked: absolute(masked),
      pipes: absolute(seen.pipes),
      unseen: [],
      startup: [],
      links: { hidden: absolute([...leaving, ...unreadable]), readOnly: absolute([...unwritable]) },
      anchored: parentsOf(placed),
      innerLinks: absolute(inside.map(({ path }) => path)),
    },
    unseen: { paths: absolute(seen.unseen), links: absolute([...linksReaching(inside, seen.unseen)]) },
    startup: {
      paths: absolute(startup),
      links: absolute([...linksReaching(inside, startup)]),
      anchored: parentsOf(startup.filter((path) => targetInfoAt(absoluteOf(root, path)))),
    },
    disguised: { secrets, startup: disguisedStartup },
  };
}

/**
 * Where protected paths really lie when a link is on the way to them. `paths` start at the workspace, and `patterns`
 * count at any depth. A link to the workspace itself protects nothing, or no tool could work there.
 */
function targetsOf(links: Link[], paths: string[], patterns: string[]): string[] {
  const fromRoot = suffixesByFolder(paths);
  const anywhere = suffixesByFolder(patterns);
  return links.flatMap(({ path, target }) => {
    const names = path.split("/");
    const endings = [1, 2].map((count) => names.slice(-count).join("/"));
    const suffixes = [...fromRoot.get(path) ?? [], ...endings.flatMap((ending) => anywhere.get(ending) ?? [])];
    return suffixes.map((suffix) => childOf(target, suffix)).filter((real) => real !== "");
  });
}

/** For each path, and each folder above it, what remains of the path from there. */
function suffixesByFolder(paths: string[]): Map<string, string[]> {
  const suffixes = new Map<string, string[]>();
  for (const path of paths) {
    for (const start of [...ancestorsOf(path), path]) {
      if (!suffixes.has(start)) suffixes.set(start, []);
      suffixes.get(start)!.push(path.slice(start.length + 1));
    }
  }
  return suffixes;
}

/** The links through which one of `denied` can be reached, directly or by way of other links. */
function linksReaching(links: Link[], denied: string[]): Set<string> {
  const found = new Set<string>();
  const chainOf = (path: string) => ["", ...ancestorsOf(path), path];
  let latest = denied;
  while (latest.length > 0 && links.length > 0) {
    const targets = new Set(latest);
    const above = new Set(latest.flatMap(chainOf));
    const reaches = ({ target }: Link) => above.has(target) || chainOf(target).some((step) => targets.has(step));
    const { matching = [], others = [] } = Object.groupBy(links, (link) => reaches(link) ? "matching" : "others");
    latest = matching.map(({ path }) => path);
    links = others;
    for (const path of latest) found.add(path);
  }
  return found;
}
