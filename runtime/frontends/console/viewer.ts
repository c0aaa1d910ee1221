// Who is looking at the console, and what follows from that. Every view asks here.
import type { Approver } from "../../approvals/approvers.ts";
import type { Caller } from "../../calls/caller.ts";
import type { Permission } from "../../policy/policy.ts";

/** The person at the machine, who signed in with a link of `toolcrib ui`. The state and the workspaces are theirs. */
export const OWNER = "owner";

/** Somebody who has signed in to a team's console. They are a remote caller, with the ceiling that `/mcp` gives them. */
export interface Member extends Approver, Required<Pick<Caller, "feature" | "featureName">> {
  isApprover: boolean;
  /** The policy has approvers, so this person's own yes counts for nothing. */
  needsApprover: boolean;
  /** When the sign-in ends, in milliseconds since 1970. */
  expires: number;
  /** The paths of the workspaces that this server serves. */
  workspaces: string[];
  permissionToRead(workspace: string, path: string): Promise<Permission>;
  hasTool(name: string): boolean;
}

export type Viewer = typeof OWNER | Member;

/** A call, a record, a change, an approval or a job. */
interface Item {
  principal?: string;
  workspace?: string;
}

export function owns(viewer: Viewer, item: Item): boolean {
  return viewer === OWNER || (item.principal === viewer.principal && isServed(viewer, item));
}

/** An approver sees what remote callers do on this server, and nothing that was done at the machine itself. */
export function sees(viewer: Viewer, item: Item): boolean {
  if (viewer === OWNER || owns(viewer, item)) return true;
  return viewer.isApprover && item.principal !== undefined && isServed(viewer, item);
}

export const NOT_READABLE = "Your feature does not let you read this file, so its diff is not shown.";

/** A diff shows a file's text, so it is for those who could read that file unasked. */
export async function mayRead(viewer: Viewer, workspace: string, path: string): Promise<boolean> {
  return viewer === OWNER || await viewer.permissionToRead(workspace, path) === "APPROVE";
}

function isServed({ workspaces }: Member, { workspace }: Item): boolean {
  return workspace === undefined || workspaces.includes(workspace);
}
