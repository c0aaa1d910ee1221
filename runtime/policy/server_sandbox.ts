// The `sandbox` of a mounted server's entry.
import type { ServerSandbox } from "../core/manifest.ts";
import { hostPattern } from "./pattern_format.ts";
import {
  defineShape,
  described,
  flag,
  list,
  mismatch,
  oneOf,
  section,
  type Shape,
  text,
  withDefault,
} from "./shape.ts";
import { objectSource } from "./source.ts";

const host = hostPattern({ ranges: false });
const hosts = list(
  defineShape(host.schema, (source) => source.kind === "scalar" && source.text === "*" ? "*" : host(source)),
);

const net = defineShape({ anyOf: [flag.schema, hosts.schema] }, (source): ServerSandbox["net"] => {
  if (source.kind !== "scalar") return hosts(source);
  try {
    return flag(source) || [];
  } catch {
    mismatch(source, "a list of hosts, true or false", " Put even a single host in brackets: [example.com].");
  }
});

const paths = list(text("a path"));

const grants = section({
  workspace: withDefault("none", oneOf(["none", "read", "write"])),
  net: withDefault([], described('Hosts that it may reach, "*" for every public one; or true for no limit.', net)),
  read: withDefault([], described("More files and folders that it may read.", paths)),
  write: withDefault([], described("More files and folders that it may write.", paths)),
});

/** `true` and an empty value confine a server and grant it nothing. `false` gives `undefined`. */
export const serverSandbox: Shape<ServerSandbox | undefined> = defineShape(
  { description: "Runs the server behind the wall, with these grants.", anyOf: [flag.schema, grants.schema] },
  (source) => {
    if (source.kind !== "scalar") return grants(source);
    if (typeof source.value !== "boolean") mismatch(source, "a mapping", " Write it like { workspace: read }.");
    return source.value ? grants(objectSource({})) : undefined;
  },
);
