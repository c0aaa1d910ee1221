// The Waiting view: the parked calls of every process, and their answers.
import * as z from "npm:zod@4.6.7";
import { type Approver, compareWithCaller, mayApprove } from "../../approvals/approvers.ts";
import { askerOf, type Details, Parked, revisionOf, type Waiting } from "../../approvals/parked.ts";
import { LIMITS } from "../../core/limits.ts";
import type { HomeFolders } from "../../state/home.ts";
import type { Store } from "../../state/store.ts";
import type { Patch, WaitingCall, WaitingRow } from "./api.ts";
import { fileAt, fileChanges, patchAt } from "./files.ts";
import { forbidden, type Handlers, isoTime, RouteError, taking, whole } from "./route.ts";
import { NOT_READABLE, OWNER, owns, sees, type Viewer } from "./viewer.ts";

const ONLY_APPROVERS = "Only an approver other than the caller can say yes to this call, in the team's console.";
const MAY_BE_THE_CALLER = "You cannot say yes to this call, since nothing shows that you are not its caller. " +
  "The server's operator should have the provider put email, or another claim that names a person, into access tokens.";
const NOT_APPROVED = "Nobody has approved this call yet, so its diff is shown only to those who can.";

export class WaitingView {
  readonly #parked: Parked;
  /** The page fetches a call's patches one by one, so the details that were read last are kept. */
  #latest?: { revision: string; details: Details };

  readonly handlers: Handlers<"waiting"> = {
    "GET /api/waiting": async (_, { viewer }) => ({ calls: (await this.rows()).filter((row) => sees(viewer, row)) }),
    "GET /api/waiting/call": taking(
      { id: z.string() },
      async ({ id }, { viewer }) => this.#inFull(viewer, await this.#find(viewer, id)),
    ),
    "GET /api/waiting/patch": taking(
      { id: z.string(), revision: z.string(), index: whole(0) },
      async ({ id, revision, index }, { viewer }) => this.#patch(viewer, await this.#find(viewer, id, revision), index),
    ),
    "POST /api/waiting/answer": taking(
      {
        id: z.string(),
        revision: z.string(),
        answer: z.string(),
        message: z.string().max(LIMITS.refusalCharacters).optional(),
      },
      async ({ id, revision, answer, message }, { viewer }) =>
        this.#answer(viewer, await this.#find(viewer, id, revision), answer, message),
    ),
  };

  constructor(store: Store, home: HomeFolders) {
    this.#parked = new Parked(store, home);
  }

  async rows(): Promise<WaitingRow[]> {
    return await Promise.all((await this.#parked.list()).map((call) => this.#rowOf(call)));
  }

  async #rowOf(call: Waiting): Promise<WaitingRow> {
    const { id, approval: { tool, workspace, principal }, outline, expires } = call;
    const until = await this.#parked.waitsUntil(call);
    return {
      id,
      revision: revisionOf(call),
      tool,
      workspace,
      principal,
      ...outline ?? { reason: "", summary: "", fileCount: 0 },
      classes: [...outline?.classes ?? []],
      through: outline?.through.length ? outline.through : undefined,
      asked: isoTime(expires - LIMITS.parkedMs),
      waitsUntil: until === undefined ? undefined : isoTime(until),
      expires: isoTime(expires),
    };
  }

  async #inFull(viewer: Viewer, call: Waiting): Promise<WaitingCall> {
    const common = {
      ...await this.#rowOf(call),
      grants: call.approval.grants,
      choices: choicesOf(viewer, call),
      whyNoYes: whyNoYes(viewer, call),
    };
    if (!call.outline) {
      const text = call.wholeLength === undefined ? call.text : await this.#parked.wholeTextOf(call);
      return { ...common, args: {}, warnings: [], text };
    }
    const { files, ...details } = await this.#detailsOf(call);
    return { ...common, ...details, files: files && fileChanges(files) };
  }

  /**
   * An approver must see what they approve, so only a file that they could never read is kept from them. Anybody else
   * sees no diff, since it would give a caller what the tool has read and computed without the yes that this needs.
   */
  async #patch(viewer: Viewer, call: Waiting, index: number): Promise<Patch> {
    const { files = [] } = await this.#detailsOf(call);
    const [{ workspace }, { path }] = [call.approval, fileAt(files, index)];
    if (viewer !== OWNER && whyNoYes(viewer, call)) return { patch: "", note: NOT_APPROVED };
    const isShown = viewer === OWNER || await viewer.permissionToRead(workspace, path) !== "DENY";
    return isShown ? patchAt(files, index) : { patch: "", note: NOT_READABLE };
  }

  async #answer(viewer: Viewer, call: Waiting, given: string, message?: string): Promise<{ resumed: boolean }> {
    const objection = given === "no" ? undefined : whyNoYes(viewer, call);
    if (objection) throw forbidden(objection);
    const choices = choicesOf(viewer, call).map(({ answer }) => answer);
    const answer = choices.find((one) => one === given);
    if (!answer) throw new RouteError("BAD_REQUEST", `The answers to this call are: ${choices.join(", ")}.`);
    const said = answer === "no" && message?.trim() ? message : undefined;
    const approver = approverOf(viewer, call);
    const delivery = await this.#parked.answer(call, answer, { message: said, by: "console", approver });
    if (delivery === "refused") throw forbidden(ONLY_APPROVERS);
    if (delivery === "gone") throw gone();
    if (delivery === "stale") throw stale();
    return { resumed: delivery === "resumed" };
  }

  async #find(viewer: Viewer, id: string, revision?: string): Promise<Waiting> {
    const call = await this.#parked.get(id);
    if (!call || !sees(viewer, call.approval)) throw gone();
    if (revision !== undefined && revision !== revisionOf(call)) throw stale();
    return call;
  }

  async #detailsOf(call: Waiting): Promise<Details> {
    const revision = revisionOf(call);
    const details = this.#latest?.revision === revision ? this.#latest.details : await this.#parked.detailsOf(call);
    if (!details) throw await this.#parked.get(call.id) ? stale() : gone();
    this.#latest = { revision, details };
    return details;
  }
}

/** The page cuts nothing, so it has no use for "view". Whoever sees a call can say no to it. */
function choicesOf(viewer: Viewer, call: Waiting): WaitingCall["choices"] {
  const choices = call.choices.flatMap(({ answer, ...rest }) => answer === "view" ? [] : { answer, ...rest });
  return whyNoYes(viewer, call) ? choices.filter(({ answer }) => answer === "no") : choices;
}

/** The viewer, if they are an approver of this call. */
function approverOf(viewer: Viewer, call: Waiting): Approver | undefined {
  if (viewer === OWNER || !viewer.isApprover || !mayApprove(viewer, askerOf(call))) return undefined;
  const { principal, person, console } = viewer;
  return { principal, person, console };
}

function whyNoYes(viewer: Viewer, call: Waiting): string | undefined {
  const { approval } = call;
  if (approval.approverAt) {
    if (approverOf(viewer, call)) return undefined;
    const isInDoubt = viewer !== OWNER && viewer.isApprover && compareWithCaller(viewer, askerOf(call)) === "unknown";
    return isInDoubt ? MAY_BE_THE_CALLER : ONLY_APPROVERS;
  }
  if (viewer === OWNER || (owns(viewer, approval) && !viewer.needsApprover)) return undefined;
  return "This call was made under a policy with no approvers. Have its client repeat it.";
}

function gone(): RouteError {
  return new RouteError("GONE", "This call no longer waits. It was answered or cancelled, or it has expired.");
}

function stale(): RouteError {
  return new RouteError("STALE", "This call is no longer as it was shown. Look at it again before you answer.");
}
