/** @jsxImportSource preact */
// Taking changes back: first a dry run that shows what would happen, and then the undo itself.
import type { VNode } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import type { CallResult, PreviewFile } from "../../api.ts";
import { request } from "../client.ts";
import { Dialog, Note, Problem } from "../components/parts.tsx";
import { Text } from "../components/text.tsx";
import { waiting } from "../connection.ts";
import { Preview } from "../diff/files.tsx";
import { CallDetail } from "./waiting_call.tsx";

export interface Undo {
  kind: "undo" | "redo" | "since";
  /** The change to take back. For a redo, that is the undo. */
  id: string;
}

interface Props extends Undo {
  workspace: string;
  /** The change that the user is looking at. */
  shown: string;
  onClose(): void;
}

interface Progress {
  step: "checking" | "ready" | "running" | "done";
  /** The newest change at the time of the dry run. A later one makes the undo a conflict. */
  through?: string;
  /** For a redo: how many changes were taken back together, and so come back together. */
  together?: number;
  files?: PreviewFile[];
  result?: CallResult;
}

export function UndoDialog({ kind, id, workspace, shown, onClose }: Props): VNode {
  const [progress, setProgress] = useState<Progress>({ step: "checking" });
  const { step, through, together = 1, files, result } = progress;
  const controller = useMemo(() => new AbortController(), []);
  const { signal } = controller;
  const fail = ({ message }: Error) =>
    setProgress({ step: "done", result: { success: false, error: message, code: "FAILED" } });

  const newestBefore = async (before?: string) =>
    (await request("GET /api/changes", { workspace, before, limit: 1 }, signal)).changes.at(0);
  const check = async () => {
    const through = kind === "since" ? (await newestBefore())?.id : undefined;
    const together = kind === "redo" ? (await newestBefore(String(Number(id) + 1)))?.undoes?.length : undefined;
    const { result, files } = await request("POST /api/changes/undo", { workspace, id, through, dryRun: true }, signal);
    setProgress(result.success ? { step: "ready", through, together, files } : { step: "done", result });
  };
  const run = async () => {
    setProgress({ ...progress, step: "running" });
    const { result } = await request("POST /api/changes/undo", { workspace, id, through }, signal);
    setProgress({ step: "done", result, files: result.success ? files : undefined });
  };
  // In a narrow window this button lies over the one that opened the dialog, so a double click does not count.
  const confirm = ({ detail }: MouseEvent) => step === "ready" && detail < 2 && run().catch(fail);
  useEffect(() => {
    check().catch(fail);
    return () => controller.abort();
  }, []);
  // The result is at the top, and the user may have read on to the last diff.
  const body = useRef<HTMLDivElement>(null);
  useEffect(() => void body.current?.scrollTo(0, 0), [result]);

  const verb = kind === "redo" ? "Redo" : "Undo";
  const title = kind === "since" ? `Undo everything since change ${shown}` : `${verb} change ${shown}`;
  const asked = step === "running" &&
    waiting.value.findLast((call) => call.frontend === "console" && !call.tag && call.workspace === workspace);
  return (
    <Dialog title={title} large onClose={onClose}>
      {asked ? <CallDetail key={asked.id} id={asked.id} /> : (
        <>
          <div ref={body} class="detail-body" tabIndex={0} aria-live="polite">
            {step === "checking" && <p class="loading">Checking what would change…</p>}
            {files && !result && (
              <p>
                {through && through !== id && `Changes ${id} to ${through} are taken back together, or not at all. `}
                {together > 1 && `Change ${id} took back ${together} changes as one, so all of them come back. `}
                This becomes a change of its own, which you can undo in turn.
              </p>
            )}
            {result && <UndoResult result={result} kind={kind} />}
            {files && <Preview title={result ? "What happened" : "What will happen"} files={files} />}
          </div>
          <div class="detail-foot choices">
            <button type="button" class="primary" aria-disabled={step !== "ready"} onClick={confirm}>{verb}</button>
            <button type="button" onClick={onClose}>{step === "done" ? "Done" : "Cancel"}</button>
          </div>
        </>
      )}
    </Dialog>
  );
}

function UndoResult({ result, kind }: { result: CallResult; kind: Undo["kind"] }): VNode {
  if (result.success) {
    const { note } = (result.data ?? {}) as { note?: string };
    return (
      <Note tone="good">
        {kind === "redo" ? "Redone." : "Undone."} <Text value={[note, result.notice].filter(Boolean).join(" ")} />
      </Note>
    );
  }
  return (
    <>
      <Problem message={result.error} />
      {/* The error of an undo of several changes has its own advice. */}
      {result.code === "CONFLICT" && kind !== "since" && (
        <p>
          Nothing was changed, because an undo never overwrites later work. If a later change in the list touched the
          same file, undo that first{kind === "undo" && ", or undo everything since here"}. If you edited the file
          yourself, take your edit back first.
        </p>
      )}
    </>
  );
}
