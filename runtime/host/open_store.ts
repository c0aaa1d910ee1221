import type { Policy } from "../policy/policy.ts";
import { urlOf } from "../policy/service_format.ts";
import { FileStore } from "../state/file_store.ts";
import { type HomeFolders, homeFolders } from "../state/home.ts";
import type { Store } from "../state/store.ts";
import { LivePolicy } from "../workspace/live_policy.ts";
import { Trust } from "../workspace/trust.ts";
import { workspacesOf } from "../workspace/workspace.ts";
import { type HostOptions, namedPolicyOf } from "./options.ts";

/** The store that a host with these options would use, for a command that needs no host. */
export async function openStore(options: HostOptions): Promise<Store> {
  const home = homeFolders(options.home);
  const policy = await LivePolicy.open({
    named: namedPolicyOf(options),
    workspace: workspacesOf(options)[0].path,
    home,
    trust: new Trust(home),
    notify: options.notify ?? (() => {}),
  });
  return await storeFor(policy.known.store, home);
}

export async function storeFor(setting: Policy["store"], home: HomeFolders): Promise<Store> {
  if (!setting) return new FileStore(home);
  const { ValkeyStore } = await import("../state/valkey/valkey_store.ts");
  return await ValkeyStore.open({ url: urlOf(setting), source: setting.variable ?? "store.url" }, home);
}
