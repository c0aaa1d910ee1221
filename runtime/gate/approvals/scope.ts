import { hostOfUrl } from "../../policy/urls.ts";
import { ancestorsOf, isWithin } from "../../shared/files/relative_path.ts";
import { canonicalJson, own } from "../../shared/json.ts";
import { sha256 } from "../../shared/sha256.ts";
import type { Call } from "../call.ts";

/** The part of a tool's calls that a remembered approval covers. */
export type Scope =
  | { kind: "folder"; value: string }
  | { kind: "host"; value: string; argument: string }
  /** `digest` stands for all of the call's arguments. */
  | { kind: "command"; value: string; digest: string };

const LONGEST_COMMAND = 200;

/** The narrower approval that suits this call, if any does. `changed` holds the paths that it stages. */
export function scopeFor(call: Call, changed: string[]): Scope | undefined {
  const { args, job: { grants }, tool } = call;
  if (grants.run.length > 0) {
    const shown = typeof args.command === "string" ? args.command : canonicalJson(args);
    const value = tool.manifest.sensitive.length > 0 ? "with these arguments" : shown.slice(0, LONGEST_COMMAND);
    return { kind: "command", value, digest: sha256(canonicalJson(args)) };
  }
  if (grants.net) {
    const urls = Object.keys(args).filter((name) => hostOfUrl(args[name]) !== undefined);
    const argument = urls.length === 1 ? urls[0] : urls.find((name) => name === "url");
    return argument === undefined ? undefined : { kind: "host", value: hostOfUrl(args[argument])!, argument };
  }
  const [first] = call.paths.keys();
  const folder = ancestorsOf(first ?? changed.at(-1) ?? "").findLast((value) =>
    covers({ kind: "folder", value }, call, changed)
  );
  return folder === undefined ? undefined : { kind: "folder", value: folder };
}

export function covers(scope: Scope, { args, paths }: Call, changed: string[]): boolean {
  if (scope.kind === "command") return scope.digest === sha256(canonicalJson(args));
  if (scope.kind === "host") return hostOfUrl(own(args, scope.argument)) === scope.value;
  // Making the folders above the approved one is part of writing in it.
  const touched = [...paths.keys(), ...paths.values(), ...changed.filter((path) => !isWithin(scope.value, path))];
  const isOnlyAbove = changed.some((path) => isWithin(scope.value, path)) &&
    !changed.some((path) => path.startsWith(`${scope.value}/`));
  return touched.length > 0 && !isOnlyAbove && touched.every((path) => isWithin(path, scope.value));
}

export function scopeInWords(scope: Scope | undefined): string {
  if (!scope) return "for this tool";
  return { folder: `in ${scope.value}/`, host: `for ${scope.value}`, command: `for this command` }[scope.kind];
}
