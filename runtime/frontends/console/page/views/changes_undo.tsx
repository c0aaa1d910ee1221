/** @jsxImportSource preact */
// Taking changes back: first a dry run that shows what would happen, and then the undo itself.
import type { VNode } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import type { CallResult, FileChange } from "../../api.ts";
import { request } from "../client.ts";
import { Dialog, Note, Problem } from "../components/parts.tsx";
import { Text } from "../components/text.tsx";
import { waiting } from "../connection.ts";
import { Files } from "../diff/files.tsx";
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
  files?: FileChange[];
  result?: CallResult;
}

export function UndoDialog({ kind, id, workspace, shown, onClose }: Props): VNode {
  const [progress, setProgress] = useState<Progress>({ step: "checking" });
  const { step, through, files, result } = progress;
  const controller = useMemo(() => new AbortController(), []);
  const { signal } = controller;
  const fail = ({ message }: Error) =>
    setProgress({ step: "done", result: { success: false, error: message, code: "FAILED" } });

  const check = async () => {
    const newest = kind === "since" ? await request("GET /api/changes", { workspace, limit: 1 }, signal) : undefined;
    const through = newest?.changes[0]?.id;
    const { result, files } = await request("POST /api/changes/undo", { workspace, id, through, dryRun: true }, signal);
    setProgress(result.success ? { step: "ready", through, files } : { step: "done", result });
  };
  const run = async () => {
    setProgress({ ...progress, step: "running" });
    const { result } = await request("POST /api/changes/undo", { workspace, id, through }, signal);
    setProgress({ step: "done", result });
  };
  useEffect(() => {
    check().catch(fail);
    return () => controller.abort();
  }, []);

  const verb = kind === "redo" ? "Redo" : "Undo";
  const title = kind === "since" ? `Undo everything since change ${shown}` : `${verb} change ${shown}`;
  const asked = step === "running" &&
    waiting.value.findLast((call) => call.frontend === "console" && !call.tag && call.workspace === workspace);
  return (
    <Dialog title={title} onClose={onClose}>
      {asked ? <CallDetail key={asked.id} id={asked.id} /> : (
        <>
          <div class="detail-body" tabIndex={0} aria-live="polite">
            {step === "checking" && <p class="loading">Checking what would change…</p>}
            {files && (
              <>
                <p>
                  {through && through !== id && `Changes ${id} to ${through} are taken back together, or not at all. `}
                  This becomes a change of its own, which you can undo in turn.
                </p>
                <Files title="What will happen" files={files} />
              </>
            )}
            {result && <UndoResult result={result} verb={verb} />}
          </div>
          <div class="detail-foot choices">
            <button
              type="button"
              class="primary"
              aria-disabled={step !== "ready"}
              onClick={() => step === "ready" && run().catch(fail)}
            >
              {verb}
            </button>
            <button type="button" onClick={onClose}>{step === "done" ? "Done" : "Cancel"}</button>
          </div>
        </>
      )}
    </Dialog>
  );
}

function UndoResult({ result, verb }: { result: CallResult; verb: string }): VNode {
  if (result.success) {
    const { note } = (result.data ?? {}) as { note?: string };
    return (
      <Note tone="good">
        {verb}ne. <Text value={[note, result.notice].filter(Boolean).join(" ")} />
      </Note>
    );
  }
  return (
    <>
      <Problem message={result.error} />
      {result.code === "CONFLICT" && (
        <p>
          Nothing was changed, because an undo never overwrites later work. If a later change in the list touched the
          same file, undo that first, or undo everything since here. If you edited the file yourself, take your edit
          back first.
        </p>
      )}
    </>
  );
}
