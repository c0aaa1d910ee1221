// What a person reads before a source is added or updated. The caller makes the lines safe for a terminal.
import { join } from "node:path";
import { firstChanged } from "../../catalog/sharing/local_copy.ts";
import { type LockedSource, type LockedTool, manifestOf } from "../../catalog/sharing/lock_file.ts";
import { describeContents, type Diff, effortBudget, fitToPrompt, withoutPatch } from "../../changes/diff.ts";
import { own } from "../../core/json.ts";
import { foldersFor, type Policy } from "../../policy/policy.ts";
import { grantsInWords, grantsOf } from "../../sandbox/grants.ts";
import { type PackagePins, packagesIn } from "../../sandbox/package_pins.ts";

type Tools = Record<string, LockedTool>;

/** A tool's grants in words. They name every host and variable that it declares, since a policy can change. */
export function reachOf(name: string, tool: LockedTool, policy: Policy): string[] {
  const manifest = manifestOf(name, tool);
  const { env = [] } = manifest.permissions;
  const network = { allowPrivate: policy.network.allowPrivate };
  const grants = grantsOf(manifest, { ...policy, network }, foldersFor(policy, name));
  const given = [...grants.env, ...grants.boundSecrets?.map((secret) => secret.env) ?? []];
  const asked = env.filter((variable) => !given.includes(variable));
  const words = grantsInWords(grants, "the workspace").map((phrase) => phrase.replace(/^nothing /, "reach $&"));
  return [...words, ...asked.length > 0 ? [`read the variables ${asked.join(", ")}, once the policy gives them`] : []];
}

export function classOf({ classification, alwaysAsk, preview }: LockedTool): string {
  return [classification, ...preview ? ["with a preview"] : [], ...alwaysAsk ? ["always asks"] : []].join(", ");
}

/** The tools that come, go, or may do other things than before. `concerned` names the new and the changed ones. */
export function grantChanges(before: Tools, after: Tools, policy: Policy): { lines: string[]; concerned: string[] } {
  const lines: string[] = [];
  const concerned: string[] = [];
  for (const name of [...new Set([...Object.keys(before), ...Object.keys(after)])].sort()) {
    const [old, now] = [own(before, name), own(after, name)];
    if (!now) {
      lines.push(`- ${name} is gone`);
      continue;
    }
    const [had, has] = [old ? reachOf(name, old, policy) : [], reachOf(name, now, policy)];
    const changes = [
      ...had.filter((phrase) => !has.includes(phrase)).map((phrase) => `    - can ${phrase}`),
      ...has.filter((phrase) => !had.includes(phrase)).map((phrase) => `    + can ${phrase}`),
    ];
    const isSameClass = old && classOf(old) === classOf(now);
    if (isSameClass && changes.length === 0) continue;
    const was = old && !isSameClass ? `, and was ${classOf(old)}` : "";
    lines.push(old ? `! ${name} is ${classOf(now)}${was}` : `+ ${name} is new: ${classOf(now)}`, ...changes);
    concerned.push(name);
  }
  return { lines, concerned };
}

function integritiesIn(all: PackagePins[]): Map<string, string | undefined> {
  return new Map(
    all.flatMap((pins) => Array.from(packagesIn(pins), ([id, { integrity }]) => [id, integrity] as const)),
  );
}

export function packageChanges(before: PackagePins[], after: PackagePins[]): string[] {
  const [old, now] = [integritiesIn(before), integritiesIn(after)];
  return [...new Set([...old.keys(), ...now.keys()])].sort().flatMap((id) => {
    if (!now.has(id)) return `- ${id}`;
    if (!old.has(id)) return `+ ${id}`;
    return old.get(id) === now.get(id) ? [] : `! ${id} has other bytes under the same version`;
  });
}

/** The packages that the files import themselves, and how many more those bring. */
export function packagesInWords(all: PackagePins[]): string | undefined {
  const specifiers = all.flatMap((pins) => Object.entries(pins.specifiers ?? {}));
  const direct = new Set(specifiers.map(([key, version]) => `${/^\w+:.[^@]*/.exec(key)}@${version.split("_")[0]}`));
  const more = integritiesIn(all).size - direct.size;
  if (direct.size === 0) return undefined;
  return `${[...direct].sort().join(", ")}${more > 0 ? `, and ${more} more that they depend on` : ""}`;
}

type Files = Pick<LockedSource, "files"> & { folder: string };

/** A file whose pinned version is not on this machine is shown whole. */
export function fileChanges(before: Files, after: Files): Diff {
  const effort = effortBudget();
  const paths = [...new Set([...Object.keys(before.files), ...Object.keys(after.files)])].sort();
  const changed = paths.filter((path) => own(before.files, path) !== own(after.files, path));
  return fitToPrompt(changed.map((path) => {
    if (!Object.hasOwn(after.files, path)) return withoutPatch("delete", path, `delete ${path}`);
    const isHere = firstChanged(before.folder, before.files, [path]) === undefined;
    const old = isHere ? Deno.readFileSync(join(before.folder, path)) : undefined;
    const described = describeContents(path, old, Deno.readFileSync(join(after.folder, path)), effort());
    if (isHere || !Object.hasOwn(before.files, path)) return described;
    return { ...described, line: `change ${path} (shown whole, since the pinned version is not here)` };
  }));
}
