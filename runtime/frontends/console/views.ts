import { journalsStamp } from "../../changes/journal.ts";
import type { HomeFolders } from "../../state/home.ts";
import type { Store } from "../../state/store.ts";
import { activityHandlers, ActivityWatch } from "./activity.ts";
import type { ActivityIndex } from "./activity_index.ts";
import { ChangesView } from "./changes.ts";
import { Events, type Sources } from "./events.ts";
import { PermissionsView } from "./permissions.ts";
import type { Handlers } from "./route.ts";
import { toolHandlers } from "./tools.ts";
import { WaitingView } from "./waiting.ts";
import type { Workspaces } from "./workspaces.ts";

interface Parts extends Pick<Sources, "notify" | "onOpenChange" | "onViewersChange"> {
  store: Store;
  home: HomeFolders;
  activity: ActivityIndex;
  workspaces: Workspaces;
  wall?: string;
}

export interface Views extends Disposable {
  events: Events;
  handlers: Omit<Handlers, keyof Handlers<"session">>;
}

/** All of a console but its sign-in. `toolcrib ui` and a team's server differ in that, and in their workspaces. */
export function openViews({ store, home, activity, workspaces, wall, ...listeners }: Parts): Views {
  const waiting = new WaitingView(store, home);
  const permissions = new PermissionsView(store, home, wall);
  const log = new ActivityWatch(activity.folder, listeners.notify);
  const events = new Events({
    ...listeners,
    waiting: () => waiting.rows(),
    stamps: {
      activity: () => log.version,
      changes: () => journalsStamp(home),
      tools: () => workspaces.toolsVersion,
      permissions: () => permissions.lists(),
    },
  });
  return {
    events,
    handlers: {
      "GET /api/workspaces": async () => ({ workspaces: await workspaces.rows() }),
      ...waiting.handlers,
      ...activityHandlers(activity),
      ...new ChangesView(home, workspaces, activity).handlers,
      ...toolHandlers(workspaces),
      ...permissions.handlers,
    },
    [Symbol.dispose]() {
      events[Symbol.dispose]();
      log[Symbol.dispose]();
    },
  };
}
