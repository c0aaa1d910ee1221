interface Lock {
  specifiers?: Record<string, string>;
  npm?: Record<string, { dependencies?: string[]; optionalDependencies?: string[] }>;
}

/**
 * Cuts a lock file down to the packages in `folders` and what they depend on. At a dynamic import Deno wants every
 * npm package of the lock file in its cache, used or not.
 */
export function shippedLock(text: string, folders: string[]): string {
  const lock: Lock = JSON.parse(text);
  const { specifiers = {}, npm = {} } = lock;
  const ids = Object.keys(npm);
  const isShipped = (id: string) => {
    const [, name, version] = /^(.[^@]*)@([^_]+)/.exec(id) ?? [];
    return folders.some((folder) => folder.replace(/_\d+$/, "").endsWith(`/${name}/${version}`));
  };
  const kept = new Set(ids.filter(isShipped));
  for (const id of kept) {
    // A dependency is listed by its bare name if the lock file has only one version of it. An alias may precede it.
    for (const entry of [...npm[id].dependencies ?? [], ...npm[id].optionalDependencies ?? []]) {
      const wanted = entry.replace(/^.+@npm:/, "");
      kept.add(wanted in npm ? wanted : ids.find((other) => other.startsWith(`${wanted}@`)) ?? id);
    }
  }
  const isKept = ([specifier, version]: [string, string]) =>
    !specifier.startsWith("npm:") || kept.has(`${/^npm:(.[^@]*)/.exec(specifier)?.[1]}@${version}`);
  return JSON.stringify({
    ...lock,
    specifiers: Object.fromEntries(Object.entries(specifiers).filter(isKept)),
    npm: Object.fromEntries(Object.entries(npm).filter(([id]) => kept.has(id))),
  });
}
