// The Permissions view: what has been allowed for longer than one call, and how to take it back.
import * as z from "npm:zod@4.6.7";
import { coverageOf, Remembered } from "../../approvals/remembered.ts";
import { runningJobs } from "../../calls/jobs.ts";
import { chooseWall } from "../../sandbox/walls/wall.ts";
import type { HomeFolders } from "../../state/home.ts";
import type { Store } from "../../state/store.ts";
import { Trust } from "../../workspace/trust.ts";
import type { Permissions } from "./api.ts";
import { forbidden, type Handlers, RouteError, taking } from "./route.ts";
import { OWNER, owns, type Viewer } from "./viewer.ts";

export class PermissionsView {
  #wall?: Promise<Permissions["wall"]>;

  readonly handlers: Handlers<"permissions" | "jobs"> = {
    "GET /api/permissions": async (_, { viewer }) => ({
      wall: await (this.#wall ??= this.#findWall()),
      ...await this.#listsFor(viewer),
    }),
    "POST /api/permissions/revoke": taking(
      { id: z.string() },
      async ({ id }, { viewer }) => {
        const isOwn = (await this.#listsFor(viewer)).approvals.some((approval) => approval.id === id);
        return doneIf(isOwn && await new Remembered(this.store).revoke(id), "That approval is no longer remembered.");
      },
    ),
    "POST /api/permissions/distrust": taking(
      { folder: z.string() },
      ({ folder }, { viewer }) => {
        if (viewer !== OWNER) throw forbidden("Only the server's operator decides which folders are trusted.");
        return doneIf(new Trust(this.home).remove(folder), "That folder is not trusted.");
      },
    ),
    "POST /api/jobs/stop": taking(
      { id: z.string() },
      ({ id }, { viewer }) => {
        if (viewer !== OWNER && !viewer.hasTool("shell_job")) throw forbidden("Your feature does not have shell_job.");
        const jobs = runningJobs(this.home);
        const isOwn = jobs.list().some((job) => job.id === id && owns(viewer, job));
        return doneIf(isOwn && jobs.send(id, { stop: true }), "That job has ended.");
      },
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

  async #listsFor(viewer: Viewer): Promise<Omit<Permissions, "wall">> {
    const { approvals, trusted, jobs } = await this.lists();
    return {
      approvals: approvals.filter((approval) => owns(viewer, approval)),
      trusted: viewer === OWNER ? trusted : [],
      jobs: jobs.filter((job) => owns(viewer, job)),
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
