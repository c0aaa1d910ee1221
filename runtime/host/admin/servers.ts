// What `toolcrib servers` and `doctor` say of the mounted servers, and the update of their packages.
import type { Mount } from "../../catalog/mounted/mount.ts";
import { withVariables } from "../../catalog/mounted/variables.ts";
import { ConfigError } from "../../core/result.ts";
import { didYouMean } from "../../core/wording.ts";
import { sandboxOf, type Server, startsContainer } from "../../policy/policy.ts";
import { classesOfSandbox, sandboxInWords } from "../../sandbox/grants.ts";
import { Reaper } from "../../sandbox/process/reaper.ts";
import type { Wall } from "../../sandbox/walls/wall.ts";
import { type ConfinedServers, serverHome } from "../servers/confined_servers.ts";
import { pinOf } from "../servers/resolve_sandbox.ts";

export interface ServerReport {
  name: string;
  confined: boolean;
  /** One sentence on how it runs. */
  summary: string;
  grants: string[];
  /** What the wall leaves open. */
  gaps: string[];
  /** The pinned package, as `name@version`. */
  package?: string;
  home?: string;
  /** Why it does not run. */
  fault?: string;
}

interface Place {
  workspace: string;
  state: string;
}

const LANDLOCK_GAP = "Under Landlock it can list the names in protected folders, and is started anew when a file is " +
  "made or replaced beside a protected one.";

export function reportOf({ server, fault }: Pick<Mount, "server" | "fault">, wall: Wall, place: Place): ServerReport {
  const { name } = server;
  const { workspace, state } = place;
  const sandbox = sandboxOf(server);
  if (!sandbox) return { name, confined: false, summary: whyUnconfined(server), grants: [], gaps: [], fault };
  const reachesFiles = sandbox.workspace !== "none" || sandbox.read.length > 0;
  return {
    name,
    confined: true,
    summary: fault ? "not running" : `confined by ${wall.name}, as ${classesOfSandbox(sandbox).join(" and ")}`,
    grants: sandboxInWords(sandbox, workspace),
    gaps: reachesFiles && !fault && !wall.masksPaths ? [LANDLOCK_GAP] : [],
    package: pinOf(server, workspace, state)?.installed,
    home: serverHome(state, workspace, name),
    fault,
  };
}

function whyUnconfined(server: Server): string {
  if (server.transport !== "stdio") return "unconfined: it runs elsewhere";
  return `unconfined: ${startsContainer(server.command) ? "it starts a container" : "its entry has no sandbox"}`;
}

/** Fetches the packages of the named servers again, or of all. Yields a sentence for each that has packages. */
export async function* updatePackages(servers: Server[], names: string[], confined: ConfinedServers, place: Place) {
  const all = servers.map(({ name }) => name);
  const unknown = names.find((name) => !all.includes(name));
  if (unknown !== undefined) {
    throw new ConfigError(`The policy has no server ${JSON.stringify(unknown)}.${didYouMean(unknown, all)}`);
  }
  await using reaper = new Reaper();
  for (const server of servers.filter(({ name }) => names.length === 0 || names.includes(name))) {
    const before = pinOf(server, place.workspace, place.state);
    const update = async () =>
      server.transport === "stdio" && sandboxOf(server)
        ? await confined.update(withVariables(server, place.workspace), reaper)
        : undefined;
    const pin = await update().catch((error: Error) => error);
    const said = (text: string) => ({ line: `${server.name}: ${text}`, failed: pin instanceof Error });
    if (pin instanceof Error) yield said(pin.message);
    else if (pin && before?.digest === pin.digest) yield said(`${pin.installed} is up to date.`);
    else if (pin) yield said(`${pin.installed} is pinned${before ? `, in place of ${before.installed}` : ""}.`);
    else if (names.length > 0) yield said("It has no pinned packages. Only a confined npx or uvx server does.");
  }
}
