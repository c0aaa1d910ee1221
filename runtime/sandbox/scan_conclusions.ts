import { realPathOf, targetInfoAt } from "../core/files/disk.ts";
import { type Protection, READ_ONLY_NAMES, SECRET_PATHS } from "../core/files/protection.ts";
import {
  absoluteOf,
  ancestorsOf,
  childOf,
  nameOf,
  outermost,
  parentOf,
  relativeTo,
} from "../core/files/relative_path.ts";
import { STARTUP_PATHS } from "../core/files/startup_files.ts";
import type { ProtectedPaths } from "./confinement.ts";
import { isSettingsFile } from "./secret_content.ts";

/** What a scan came across. Paths are relative to the workspace. */
export interface Sightings {
  links: string[];
  hidden: string[];
  readOnly: string[];
  startup: string[];
  /** Startup files that are known by their place, such as a server's script. They need not exist. */
  scripts: string[];
  /** Files that are secret because of what they hold. */
  secrets: string[];
  /** Folders that could not be read, and so may hold anything. */
  unlistable: string[];
  /** Folders that lie past the scan's bound. */
  unseen: string[];
}

/** Paths to keep a process from, with the links that lead to them. They are absolute. */
export interface Barrier {
  paths: string[];
  links: string[];
}

export interface Conclusions {
  /** What no process gets at. */
  protectedPaths: ProtectedPaths;
  /** What a process that checks each path itself need not be kept from. */
  unseen: Barrier;
  /** What a process changes only if a person has approved its call. */
  startup: Barrier & { anchored: string[] };
  /** Relative paths whose names do not give them away, for the checks that go by name. */
  disguised: { secrets: string[]; startup: string[] };
}

interface Link {
  path: string;
  target: string;
}

/** Denied at the top of a workspace even before they exist. */
const LIKELY = [".env", ".obsidian", ".ssh", ...READ_ONLY_NAMES];

/** Follows the links among what a scan saw, and gives the paths for a process's flags and mounts. */
export function conclude(root: string, protection: Protection, seen: Sightings): Conclusions {
  const absolute = (paths: string[]) => outermost(paths).map((path) => absoluteOf(root, path));
  const links = seen.links.map((path) => {
    const real = realPathOf(absoluteOf(root, path));
    return { path, target: real && relativeTo(root, real) };
  });
  // A link with no target yet could be given one anywhere by writing through it.
  const leaving = links.filter(({ target }) => target === undefined).map(({ path }) => path);
  const inside = links.filter((link): link is Link => link.target !== undefined);

  const literals = protection.literalPaths("protected");
  const likely = [...LIKELY, ...literals];
  const named = [...seen.hidden, ...likely.filter((path) => protection.shieldOf(path) === "hidden")];
  const linkedSecrets = targetsOf(inside, named, SECRET_PATHS.filter((path) => !protection.isExempt(path)));
  const secrets = [...new Set([...seen.secrets, ...linkedSecrets])]
    .filter((path) => !protection.isExempt(path) && protection.shieldOf(path) !== "hidden").sort();
  const hidden = [...protection.rules.hidden, ...named, ...secrets, ...seen.unlistable];
  const readOnly = [
    ...protection.rules.readOnly,
    ...protection.literalPaths("denied"),
    ...seen.readOnly,
    ...likely.filter((path) => protection.shieldOf(path) === "readOnly"),
  ];
  const disguisedStartup = [...seen.scripts, ...targetsOf(inside, [...seen.startup, ...seen.scripts], STARTUP_PATHS)];
  const placedStartup = [...STARTUP_PATHS, ...disguisedStartup];
  const startup = [...placedStartup, ...seen.startup];

  const unreadable = reaching(inside, [...hidden, ...leaving]);
  const unwritable = reaching(inside, readOnly).difference(unreadable);
  // What is known by its name or its content is found again wherever it is moved.
  const placed = [...protection.rules.hidden, ...named, ...linkedSecrets, ...readOnly]
    .filter((path) => !protection.shieldOf(`\0/${nameOf(path)}`));
  const parentsOf = (paths: string[]) =>
    [...new Set(paths.map(parentOf))].filter(Boolean).map((path) => absoluteOf(root, path));
  const masked = [...named, ...secrets].filter((path) => isSettingsFile(path) && !protection.isListedByUser(path));
  return {
    protectedPaths: {
      hidden: absolute(hidden),
      readOnly: absolute(readOnly),
      masked: absolute(masked),
      unseen: [],
      startup: [],
      links: { hidden: absolute([...leaving, ...unreadable]), readOnly: absolute([...unwritable]) },
      anchored: parentsOf(placed),
      innerLinks: absolute(inside.map(({ path }) => path)),
    },
    unseen: { paths: absolute(seen.unseen), links: absolute([...reaching(inside, seen.unseen)]) },
    startup: {
      paths: absolute(startup),
      links: absolute([...reaching(inside, startup)]),
      anchored: parentsOf(placedStartup.filter((path) => targetInfoAt(absoluteOf(root, path)))),
    },
    disguised: { secrets, startup: disguisedStartup },
  };
}

/**
 * Where protected paths really lie when a link is on the way to them. `paths` start at the workspace, and `patterns`
 * count at any depth. A link to the workspace itself protects nothing, or no tool could work there.
 */
function targetsOf(links: Link[], paths: string[], patterns: string[]): string[] {
  const [fromRoot, anywhere] = [restsByFolder(paths), restsByFolder(patterns)];
  return links.flatMap(({ path, target }) => {
    const names = path.split("/");
    const endings = [1, 2].map((count) => names.slice(-count).join("/"));
    const rests = [...fromRoot.get(path) ?? [], ...endings.flatMap((ending) => anywhere.get(ending) ?? [])];
    return rests.map((rest) => childOf(target, rest)).filter((real) => real !== "");
  });
}

/** For each path, and each folder above it, what remains of the path from there. */
function restsByFolder(paths: string[]): Map<string, string[]> {
  const rests = new Map<string, string[]>();
  for (const path of paths) {
    for (const start of [...ancestorsOf(path), path]) {
      if (!rests.has(start)) rests.set(start, []);
      rests.get(start)!.push(path.slice(start.length + 1));
    }
  }
  return rests;
}

/** The links through which one of `denied` can be reached, directly or by way of other links. */
function reaching(links: Link[], denied: string[]): Set<string> {
  const found = new Set<string>();
  const chainOf = (path: string) => ["", ...ancestorsOf(path), path];
  for (let latest = denied; latest.length > 0 && links.length > 0;) {
    const [targets, above] = [new Set(latest), new Set(latest.flatMap(chainOf))];
    const reaches = ({ target }: Link) => above.has(target) || chainOf(target).some((step) => targets.has(step));
    const groups = Object.groupBy(links, (link) => reaches(link) ? "found" : "left");
    [latest, links] = [(groups.found ?? []).map(({ path }) => path), groups.left ?? []];
    for (const path of latest) found.add(path);
  }
  return found;
}
