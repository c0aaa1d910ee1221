import { dirname, join } from "node:path";
import { AuditLog } from "../audit/log.ts";
import { Catalog } from "../catalog/catalog.ts";
import { DescriptionCache } from "../catalog/description_cache.ts";
import { Plugins } from "../catalog/plugins/plugins.ts";
import { Switches } from "../catalog/switches.ts";
import { checkFeature } from "../policy/effective.ts";
import { isPresetName } from "../policy/load.ts";
import { installation } from "../sandbox/installation.ts";
import { Sandbox } from "../sandbox/sandbox.ts";
import { Snapshots } from "../sandbox/snapshots.ts";
import { ConfigError } from "../shared/config_error.ts";
import { realPlaceOf } from "../shared/files/real_place.ts";
import { homeFolders } from "../shared/home.ts";
import { messageOf } from "../shared/result.ts";
import { didYouMean } from "../shared/suggest.ts";
import { Approvals } from "./approvals/approvals.ts";
import type { GateParts } from "./gate.ts";
import type { Notices } from "./notices.ts";
import { type HostOptions, namedPolicyOf, toolFoldersOf } from "./options.ts";
import { listTools } from "./shelf.ts";
import { Sites } from "./sites.ts";
import { tidyUp } from "./tidy_up.ts";
import { Trust } from "./trust.ts";
import { Turns } from "./turns.ts";

/** Throws a `ConfigError` if the options or the policy are not valid. Tools are described later, as they are needed. */
export async function assembleParts(options: HostOptions, notices: Notices): Promise<GateParts> {
  const [home, install] = [homeFolders(options.home), installation()];
  const fixed = [...install.toolFolders, join(home.config, "tools"), ...toolFoldersOf(options)];
  if (options.offerTrust) await (await import("./offer_trust.ts")).offerTrust(options, home, fixed);
  const sites = await Sites.open(options, home);
  for (const { policy } of sites.entries) checkFeature(policy.known, options.feature);
  for (const { path } of sites.workspaces) notices.update(path, await tidyUp(home, path));

  const pluginPlaces =
    () => [join(home.config, "plugins"), ...sites.trusted.map((path) => join(path, ".toolcrib", "plugins"))];
  const plugins = new Plugins(pluginPlaces, options.skills, new Snapshots(home.state));
  await plugins.refresh();
  for (const skill of options.skills ?? []) checkSkill(plugins, skill);

  const sandbox = await openSandbox(options, sites, home);
  const folders = () => [
    ...new Set(
      [
        ...fixed,
        ...sites.trusted.map((path) => join(path, "tools")),
        ...plugins.all.flatMap(({ toolFolders }) => toolFolders),
      ].map(realPlaceOf),
    ),
  ];
  const catalog = new Catalog(folders, sandbox, new DescriptionCache(home.cache, install.edition));
  const untrusted = options.inspecting ? untrustedPolicyFolder(options, home) : undefined;
  if (untrusted !== undefined) {
    const { Mounts } = await import("../catalog/mounted/mounts.ts");
    const why = `its policy is in ${untrusted}, which is not trusted. Run "toolcrib trust" there to start it.`;
    catalog.mounts = new Mounts(sites.workspaces[0].path, home.cache, why);
  }
  sites.toolFiles = () => [
    ...install.ownFiles,
    ...fixed,
    ...pluginPlaces(),
    ...plugins.all.map(({ folder }) => folder),
    ...catalog.files,
  ];
  const parts: GateParts = {
    ...{ home, catalog, plugins, sites, sandbox },
    switches: new Switches(home),
    approvals: new Approvals(home, sandbox),
    turns: new Turns(home),
    audit: new AuditLog(join(home.state, "audit")),
    listed: (feature) => listTools(parts, feature).map(({ name }) => name),
    warn: (line) => notices.update("latest", [line]),
  };
  return parts;
}

/** The folder of a policy file that was named, unless that folder is trusted or the file is the user's own or baked in. */
function untrustedPolicyFolder(options: HostOptions, home: GateParts["home"]): string | undefined {
  const file = namedPolicyOf(options);
  if (typeof file !== "string" || isPresetName(file) || file === installation().bakedPolicy) return undefined;
  const folder = realPlaceOf(dirname(file));
  return folder === realPlaceOf(home.config) || new Trust(home).has(folder) ? undefined : folder;
}

export function checkSkill({ skills }: Plugins, name: string): void {
  const names = skills.map((skill) => skill.name);
  if (names.includes(name)) return;
  throw new ConfigError(
    `There is no skill ${JSON.stringify(name)}.${didYouMean(name, names) || ` There are: ${names.join(", ")}.`}`,
  );
}

async function openSandbox(options: HostOptions, sites: Sites, home: GateParts["home"]): Promise<Sandbox> {
  const required = () => sites.entries.some(({ policy }) => policy.known.sandbox.requireKernelWall);
  const wanted = options.wall ?? (Deno.env.get("TOOLCRIB_WALL") || undefined);
  const sandbox = new Sandbox(installation(), home, { wanted, required });
  try {
    if (wanted || required()) await (options.evenWithoutWall ? sandbox.wall() : sandbox.sufficientWall());
    return sandbox;
  } catch (error) {
    await sandbox[Symbol.asyncDispose]();
    throw new ConfigError(messageOf(error));
  }
}
