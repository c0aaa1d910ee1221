import { ConfigError } from "../core/result.ts";
import type { Policy } from "../policy/policy.ts";
import { urlOf } from "../policy/service_format.ts";
import { FileStore } from "../state/file_store.ts";
import { type HomeFolders, homeFolders } from "../state/home.ts";
import type { Store } from "../state/store.ts";
import { LivePolicy } from "../workspace/live_policy.ts";
import { Trust } from "../workspace/trust.ts";
import { workspacesOf } from "../workspace/workspace.ts";
import { type HostOptions, namedPolicyOf } from "./options.ts";

/**
 * The store that a host with these options would use, for a command that needs no host. A fault in the policy must not
 * keep anyone from revoking an approval, so that gives the files, with a warning.
 */
export async function openStore(options: HostOptions): Promise<Store> {
  const { notify = () => {} } = options;
  const home = homeFolders(options.home);
  const [{ path: workspace }] = workspacesOf(options);
  const places = { named: namedPolicyOf(options), workspace, home, trust: new Trust(home), notify };
  const policy = await LivePolicy.open(places).catch((error) => {
    if (!(error instanceof ConfigError)) throw error;
    notify(`This uses the approvals in the state folder, and no store that the policy may name. ${error.message}`);
  });
  return await storeFor(policy?.known.store, home);
}

export async function storeFor(setting: Policy["store"], home: HomeFolders): Promise<Store> {
  if (!setting) return new FileStore(home);
  const { ValkeyStore } = await import("../state/valkey/valkey_store.ts");
  return await ValkeyStore.open({ url: urlOf(setting), source: setting.variable ?? "store.url" }, home);
}
