/** @jsxImportSource preact */
// What has been allowed and is still in force, and the wall around it all.
import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import type { ApprovalRow, JobRow, Permissions as Granted } from "../../api.ts";
import { request } from "../client.ts";
import { Badge, Bullets, Disclosure, Loaded, Note, type Parent, Problem, Time } from "../components/parts.tsx";
import { Text, visible } from "../components/text.tsx";
import { callerOf, sentence } from "../format.ts";
import { useQuery } from "../query.ts";
import { type SteadyRow, usePointerOver, useSteadyRows } from "../steady.ts";
import { isTeam } from "../team.ts";

const WALLS = {
  bubblewrap: ["good", "bubblewrap", "The kernel confines each tool, and the programs that it starts."],
  seatbelt: ["info", "Seatbelt", "macOS limits which files and hosts each tool and its programs can reach."],
  landlock: ["info", "Landlock", "The kernel limits which files each tool and its programs can reach."],
  flags: ["warn", "Deno's flags only", "Nothing confines the programs that a tool starts."],
} as const;

export function Permissions(): VNode {
  const query = useQuery("GET /api/permissions", {}, { topic: "permissions" });
  return (
    <div class="scroll" tabIndex={0} role="region" aria-label="Permissions">
      <div class="sheet">
        <h1>Permissions</h1>
        <Loaded query={query}>{(granted) => <Cards {...granted} />}</Loaded>
      </div>
    </div>
  );
}

function Cards({ approvals, trusted, jobs, wall }: Granted): VNode {
  // A row in one card moves the buttons in those below it, so all of them are held together.
  const [held, overRows] = usePointerOver();
  const [approvalRows] = useSteadyRows(approvals, ({ id }) => id, { held });
  const [folderRows] = useSteadyRows(trusted, String, { held });
  const [jobRows] = useSteadyRows(jobs, ({ id }) => id, { held });
  const [tone, name, meaning] = WALLS[wall.name];
  return (
    <>
      <Card title="Remembered approvals" rows={approvalRows} overRows={overRows} draw={drawApproval}>
        None. An answer such as “always” or “for this session” is kept here, where you can take it back.
      </Card>
      {!isTeam && (
        <Card title="Trusted folders" rows={folderRows} overRows={overRows} draw={drawFolder}>
          None. A folder's own tools and policy count only after <code>toolcrib trust</code> has been run in it.
        </Card>
      )}
      <Card title="Running jobs" rows={jobRows} overRows={overRows} draw={drawJob}>
        None. A command that runs in the background is listed here until it ends.
      </Card>
      <section class="card" aria-label="The wall">
        <h2>The wall</h2>
        <div class="card-body">
          <p>
            <Badge tone={tone}>{name}</Badge> {meaning}
          </p>
          {wall.gaps.length > 0 && (
            <Note tone="warn">
              <Bullets items={wall.gaps} />
            </Note>
          )}
          {wall.passedOver.length > 0 && <Bullets items={wall.passedOver} />}
        </div>
      </section>
    </>
  );
}

interface Entry {
  about: ComponentChildren;
  /** The button's word, and what stands in its place afterwards. */
  words: [string, string];
  /** What the button acts on, for a screen reader. */
  subject: string;
  isEnding?: boolean;
  act(): Promise<unknown>;
}

interface CardProps<Row> extends Parent {
  title: string;
  rows: SteadyRow<Row>[];
  overRows: object;
  draw(row: Row): Entry;
}

/** `children` is what it says when it is empty. */
function Card<Row>({ title, rows, overRows, draw, children }: CardProps<Row>): VNode {
  return (
    <section class="card" aria-label={title}>
      <h2>{title}</h2>
      {rows.length === 0 && <p class="card-note muted">{children}</p>}
      <ul {...overRows}>{rows.map(({ key, row, gone }) => <Item key={key} {...draw(row)} gone={gone} />)}</ul>
    </section>
  );
}

function Item({ about, words: [verb, past], subject, isEnding, act, gone }: Entry & { gone: boolean }): VNode {
  const [state, setState] = useState<{ isSent?: boolean; problem?: string }>({});
  const isSpent = gone || isEnding || state.isSent;
  const click = () => {
    if (isSpent) return;
    setState({ isSent: true });
    act().catch(({ message }) => setState({ problem: message }));
  };
  return (
    <li class={`item ${gone ? "faded" : ""}`}>
      <div>
        {about}
        {state.problem && <Problem message={state.problem} />}
      </div>
      <button type="button" aria-disabled={Boolean(isSpent)} onClick={click}>
        {gone ? past : verb}
        <span class="unseen">{visible(` ${subject}`)}</span>
      </button>
    </li>
  );
}

function drawApproval({ id, tool, covers, lasts, since, workspace, principal, grants }: ApprovalRow): Entry {
  return {
    about: (
      <>
        <p>
          <strong>
            <Text value={tool} />
          </strong>{" "}
          <Badge tone={lasts === "always" ? "warn" : "plain"}>{lasts === "always" ? "Always" : "This session"}</Badge>
        </p>
        <p>
          <Text value={sentence(covers)} />
        </p>
        <p class="muted small">
          <Text value={principal ? `For ${principal}, in ${workspace}` : `In ${workspace}`} />, since{" "}
          <Time iso={since} />
        </p>
        {grants.length > 0 && (
          <Disclosure title="What it can do">
            <Bullets items={grants} />
          </Disclosure>
        )}
      </>
    ),
    words: ["Revoke", "Revoked"],
    subject: tool,
    act: () => request("POST /api/permissions/revoke", { id }),
  };
}

function drawFolder(folder: string): Entry {
  return {
    about: (
      <p class="mono">
        <Text value={folder} />
      </p>
    ),
    words: ["Revoke", "Revoked"],
    subject: folder,
    act: () => request("POST /api/permissions/distrust", { folder }),
  };
}

function drawJob(job: JobRow): Entry {
  return {
    about: (
      <>
        <p class="mono">
          <Text value={job.command} />
        </p>
        <p class="muted small">
          <Text value={`By ${callerOf(job)}, in ${job.workspace}`} />, since <Time iso={job.started} />
        </p>
      </>
    ),
    words: [job.stopping ? "Stopping…" : "Stop", "Ended"],
    subject: job.command.slice(0, 100),
    isEnding: job.stopping,
    act: () => request("POST /api/jobs/stop", { id: job.id }),
  };
}
