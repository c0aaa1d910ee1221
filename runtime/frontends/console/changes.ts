// The Changes view: a workspace's history, its diffs, and undoing through the gate.
import * as z from "npm:zod@4.6.7";
import type { Caller } from "../../calls/caller.ts";
import type { FileDiff } from "../../core/file_diff.ts";
import { type HistoryEntry, Journal, summaryOf } from "../../changes/journal.ts";
import { type PastFile, pastFiles } from "../../changes/past_diff.ts";
import type { HomeFolders } from "../../state/home.ts";
import type { ActivityIndex } from "./activity_index.ts";
import type { ChangeRow, Routes } from "./api.ts";
import { fileAt, previewFiles } from "./files.ts";
import { type Exchange, forbidden, type Handlers, RouteError, taking, whole } from "./route.ts";
import { mayRead, NOT_READABLE, OWNER, owns, sees, type Viewer } from "./viewer.ts";
import type { Workspaces } from "./workspaces.ts";

const CHANGE_ID = z.string().regex(/^[1-9]\d*$/, "This is not the id of a change");
const CHANGE = { workspace: z.string(), id: CHANGE_ID };

type Undo = Routes["POST /api/changes/undo"];

export class ChangesView {
  /** The page fetches a change's patches one by one, so the list that was made last is kept. */
  #latest?: { key: string; files: PastFile[] };

  readonly handlers: Handlers<"changes"> = {
    "GET /api/changes": taking(
      { workspace: z.string(), before: CHANGE_ID.optional(), limit: whole(1, 500).default(50) },
      ({ workspace, before, limit }, { viewer }) => this.#page(viewer, workspace, Number(before ?? Infinity), limit),
    ),
    "GET /api/changes/files": taking(CHANGE, ({ workspace, id }, { viewer }) => {
      this.#requireSeen(viewer, workspace, id);
      this.#latest = undefined;
      const files = this.#filesOf(workspace, id);
      return {
        files: files.map(({ line, compare, ...file }, index) => ({
          ...file,
          index,
          summary: line,
          hasPatch: !!compare,
        })),
      };
    }),
    "GET /api/changes/patch": taking(
      { ...CHANGE, index: whole(0) },
      async ({ workspace, id, index }, { viewer }) => {
        this.#requireSeen(viewer, workspace, id);
        const { path, compare } = fileAt(this.#filesOf(workspace, id), index);
        if (!await mayRead(viewer, workspace, path)) return { patch: "", note: NOT_READABLE };
        return await compare?.() ?? { patch: "" };
      },
    ),
    "POST /api/changes/undo": taking(
      { ...CHANGE, through: CHANGE_ID.optional(), dryRun: z.boolean().optional() },
      (request, exchange) => this.#undoAs(request, exchange),
    ),
  };

  constructor(
    private readonly home: HomeFolders,
    private readonly workspaces: Workspaces,
    private readonly activity: ActivityIndex,
  ) {}

  async #page(
    viewer: Viewer,
    workspace: string,
    before: number,
    limit: number,
  ): Promise<Routes["GET /api/changes"]["reply"]> {
    const older = new Journal(this.home, workspace).history().filter((entry) =>
      entry.id < before && sees(viewer, entry)
    );
    const entries = older.take(limit + 1).toArray();
    // The changes can be listed and undone even if the log cannot be read.
    await this.activity.refresh().catch(() => {});
    const changes = entries.slice(0, limit).map((entry) => this.#rowOf(entry));
    return { changes, next: entries.length > limit ? changes.at(-1)!.id : undefined };
  }

  #rowOf(entry: HistoryEntry): ChangeRow {
    const { id, time, tool, principal, workspace, steps, undoes, reverts, undoneBy } = entry;
    const call = this.activity.callOfChange(workspace, String(id));
    const files = steps.filter(({ op }) => op !== "mkdir" && op !== "chmod");
    return {
      id: String(id),
      time,
      tool,
      principal,
      person: call?.person,
      frontend: call?.frontend,
      client: call?.client,
      through: call?.through,
      command: entry.command && undoes === undefined && !reverts ? call?.summary : undefined,
      record: call?.key,
      summary: summaryOf(entry),
      fileCount: new Set(files.map(({ path }) => path)).size,
      undoes: (undoes === undefined ? reverts : [undoes])?.map(String),
      undoneBy: undoneBy?.toString(),
    };
  }

  #requireSeen(viewer: Viewer, workspace: string, id: string): void {
    if (viewer === OWNER || this.#entries(workspace).some((one) => String(one.id) === id && sees(viewer, one))) return;
    throw new RouteError("NOT_FOUND", `There is no change ${JSON.stringify(id)} in this workspace.`);
  }

  #entries(workspace: string): Generator<HistoryEntry> {
    return new Journal(this.home, workspace).history();
  }

  /** A member of a team can undo only their own changes, as through `/mcp`. */
  async #undoAs(request: Undo["request"], exchange: Exchange): Promise<Undo["reply"]> {
    const { viewer } = exchange;
    if (viewer === OWNER) return await this.#undo(request, exchange);
    const { workspace, id, through, dryRun } = request;
    this.#requireSeen(viewer, workspace, id);
    const own = this.#entries(workspace).filter((entry) => owns(viewer, entry)).map((entry) => entry.id).toArray();
    if (!own.includes(Number(id))) throw forbidden("Only whoever made a change can undo it here.");
    const newest = through && String(own.find((one) => one <= Number(through)) ?? id);
    const reply = await this.#undo({ ...request, through: newest }, exchange);
    // The data of a dry run holds its whole diff.
    return dryRun && reply.result.success ? { ...reply, result: { success: true, data: null } } : reply;
  }

  #filesOf(workspace: string, id: string): PastFile[] {
    const journal = new Journal(this.home, workspace);
    const key = JSON.stringify([workspace, id, journal.latestId()]);
    if (this.#latest?.key !== key) this.#latest = { key, files: pastFiles(journal, id) };
    return this.#latest.files;
  }

  async #undo({ workspace, id, through, dryRun }: Undo["request"], exchange: Exchange): Promise<Undo["reply"]> {
    const { signal, viewer } = exchange;
    const which = through === undefined ? this.#standingFor(workspace, id) : `${id}..${through}`;
    let files = undefined as FileDiff[] | undefined;
    const onDiff: Caller["onDiff"] = (diff) => files = diff;
    // A click on Undo is a yes, as typing the command is.
    const caller = { signal, viewer, dryRun, onDiff, commanded: true };
    const result = await this.workspaces.call(workspace, "undo_change", { id: which }, caller);
    for (const file of files ?? []) if (!await mayRead(viewer, workspace, file.path)) file.patch = "";
    return { result, files: files && previewFiles(files) };
  }

  /** A change that was undone and then made again is now the work of its redo, so that is what must be undone. */
  #standingFor(workspace: string, id: string): string {
    let last: HistoryEntry | undefined;
    const entries = new Journal(this.home, workspace).since(id).reverse();
    if (entries[0]?.undoneBy !== undefined) return id;
    for (const entry of entries) if (!last || entry.undoes === last.id) last = entry;
    return last && last.undoneBy === undefined ? String(last.id) : id;
  }
}
