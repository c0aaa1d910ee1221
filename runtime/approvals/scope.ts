import type { Call } from "../calls/call.ts";
import { ancestorsOf, isWithin } from "../core/files/relative_path.ts";
import { canonicalJson, type JsonObject, own } from "../core/json.ts";
import { bypassesFlags } from "../core/manifest.ts";
import { sha256 } from "../core/sha256.ts";
import { hostOfUrl } from "../policy/urls.ts";
import { isClosedV6, type NetworkGrant, splitHost } from "../sandbox/network_grant.ts";

/** The part of a tool's calls that a remembered approval covers. */
export type Scope =
  | { kind: "folder"; value: string }
  | { kind: "host"; value: string; argument: string }
  /** `digest` stands for all of the call's arguments. It is keyed, unless an older release stored it. */
  | { kind: "command"; value: string; digest: string };

const LONGEST_COMMAND = 200;
const WEB_PORTS = [80, 443];

/** The narrower approval that suits this call, if any does. `changed` holds the paths that it stages. */
export function scopeFor(call: Call, changed: string[]): Scope | undefined {
  const { args, spec: { grants } } = call;
  if (bypassesFlags(grants)) {
    return { kind: "command", value: commandInWords(call, args), digest: sha256(canonicalJson(args)) };
  }
  if (grants.net) {
    const urls = Object.keys(args).filter((name) => hostOfUrl(args[name]) !== undefined);
    const argument = urls.length === 1 ? urls[0] : urls.find((name) => name === "url");
    if (argument === undefined) return undefined;
    return { kind: "host", value: call.destination ?? hostOfUrl(args[argument])!, argument };
  }
  const [first] = call.paths.keys();
  const folder = ancestorsOf(first ?? changed.at(-1) ?? "").findLast((value) =>
    covers({ kind: "folder", value }, call, changed)
  );
  return folder === undefined ? undefined : { kind: "folder", value: folder };
}

/**
 * The arguments that an approval of this command may hold. They include defaults, and in 0.1.0 run_shell's time limit
 * was 15 s.
 */
export function approvableArguments({ tool, spec, args, given }: Call): JsonObject[] {
  const hasNewDefault = spec.isBuiltIn && tool.manifest.name === "run_shell" && given.timeoutMs === undefined;
  return hasNewDefault ? [args, { ...args, timeoutMs: 15_000 }] : [args];
}

/** How `toolcrib approvals` names a command. `args` are the call's, with or without their secrets. */
export function commandInWords({ tool }: Call, args: JsonObject): string {
  if (tool.manifest.sensitive.length > 0) return "with these arguments";
  if (typeof args.command !== "string") return canonicalJson(args).slice(0, LONGEST_COMMAND);
  const folder = typeof args.cwd === "string" ? ` (in ${args.cwd.slice(0, LONGEST_COMMAND)})` : "";
  return args.command.slice(0, LONGEST_COMMAND) + folder + (args.background === true ? " (in the background)" : "");
}

/** Whether a call of this tool can be held to a scope of this kind. One that cannot is neither offered nor honoured. */
export function isEnforceable(scope: Scope, { spec: { grants }, subject }: Call): boolean {
  if (scope.kind === "command") return !subject.usesPowerShell;
  const actsThroughOthers = grants.server !== undefined || bypassesFlags(grants) || grants.call.length > 0 ||
    grants.host.includes("script") || grants.host.includes("open");
  if (actsThroughOthers) return false;
  return scope.kind === "folder" ? !grants.net && !grants.folders : narrowedTo(scope.value, grants.net) !== undefined;
}

/** The part of a network grant that leads to one host, or `undefined` if none does. */
export function narrowedTo(approved: string, net: NetworkGrant | undefined): NetworkGrant | undefined {
  const { host, port } = splitHost(approved);
  // In a list of hosts, a star would stand for many.
  if (!net || host.includes("*")) return undefined;
  const isGranted = (wanted: number) => {
    if (isClosedV6(new URL(`http://${host}:${wanted}`), net)) return false;
    return net.allow === "public" || net.allow.map(splitHost).some((entry) => {
      const hasHost = entry.host === host || (entry.host.startsWith("*.") && host.endsWith(entry.host.slice(1)));
      return hasHost && (entry.port ?? wanted) === wanted;
    });
  };
  const allow = (port === undefined ? WEB_PORTS : [port]).filter(isGranted).map((open) => `${host}:${open}`);
  return allow.length > 0 ? { ...net, allow } : undefined;
}

/** Whether the call, with the paths that it has staged, stays within a folder or a host. */
export function covers(scope: Exclude<Scope, { kind: "command" }>, call: Call, changed: string[]): boolean {
  const { args, paths, destination } = call;
  if (scope.kind === "host") return (destination ?? hostOfUrl(own(args, scope.argument))) === scope.value;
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
