import { Journal } from "../../changes/journal.ts";
import type { JsonObject } from "../../shared/json.ts";
import { type CallResult, ToolError } from "../../shared/result.ts";
import { boundsOf } from "../call.ts";
import { need, type Serving } from "./serving.ts";

export async function undo(serving: Serving, { id }: JsonObject): Promise<CallResult> {
  const { call, parts } = serving;
  need(call, "undo");
  if (serving.undo) throw new ToolError("One call can undo one change.");
  const { stageUndo } = await import("../../changes/undo.ts");
  const which = { id: id === undefined ? undefined : String(id), principal: call.caller.principal };
  const { changes, undone } = await stageUndo(new Journal(parts.home, call.site.workspace.path), boundsOf(call), which);
  serving.undo = changes;
  return { success: true, data: undone };
}
