// The Permissions view: what has been allowed for longer than one call, and how to take it back.
import * as z from "npm:zod@4.6.7";
import { coverageOf, Remembered } from "../../approvals/remembered.ts";
import { runningJobs } from "../../calls/jobs.ts";
import { chooseWall } from "../../sandbox/walls/wall.ts";
import type { HomeFolders } from "../../state/home.ts";
import type { Store } from "../../state/store.ts";
import { Trust } from "../../workspace/trust.ts";
import type { Permissions } from "./api.ts";
import { type Handlers, RouteError, taking } from "./route.ts";

export class PermissionsView {
  #wall?: Promise<Permissions["wall"]>;

  readonly handlers: Handlers<"permissions" | "jobs"> = {
    "GET /api/permissions": async () => ({ wall: await (this.#wall ??= this.#findWall()), ...await this.lists() }),
    "POST /api/permissions/revoke": taking(
      { id: z.string() },
      async ({ id }) => doneIf(await new Remembered(this.store).revoke(id), "That approval is no longer remembered."),
    ),
    "POST /api/permissions/distrust": taking(
      { folder: z.string() },
      ({ folder }) => doneIf(new Trust(this.home).remove(folder), "That folder is not trusted."),
    ),
    "POST /api/jobs/stop": taking(
      { id: z.string() },
      ({ id }) => doneIf(runningJobs(this.home).send(id, { stop: true }), "That job has ended."),
    ),
  };

  constructor(
    private readonly store: Store,
    private readonly home: HomeFolders,
    private readonly wantedWall?: string,
  ) {}

  async lists(): Promise<Omit<Permissions, "wall">> {
    const jobs = runningJobs(this.home);
    return {
      approvals: (await new Remembered(this.store).list()).map((approval) => {
        const { id, tool, session, since, workspace, principal, grants } = approval;
        const lasts = session ? "session" : "always";
        return { id, tool, covers: coverageOf(approval), lasts, since, workspace, principal, grants };
      }),
      trusted: new Trust(this.home).list(),
      jobs: jobs.list().map((job) => ({ ...job, stopping: jobs.messageOf(job.id) !== undefined }))
        .sort((a, b) => a.started < b.started ? -1 : 1),
    };
  }

  async #findWall(): Promise<Permissions["wall"]> {
    const wanted = this.wantedWall ?? (Deno.env.get("TOOLCRIB_WALL") || undefined);
    const { name, gaps, passedOver } = await chooseWall(wanted);
    return { name, gaps: [...gaps], passedOver };
  }
}

function doneIf(wasThere: boolean, otherwise: string): Record<string, never> {
  if (!wasThere) throw new RouteError("GONE", otherwise);
  return {};
}
