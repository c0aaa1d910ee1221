/** @jsxImportSource preact */
// One record of the log, and whether the log as a whole can be believed.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { isStringList } from "../../../../core/json.ts";
import type { ActivityRecord, ChainVerdict } from "../../api.ts";
import { Detail } from "../components/panes.tsx";
import { Bullets, Dialog, Disclosure, Facts, Loaded, Note, Outcome, Section, Time } from "../components/parts.tsx";
import { Block, Fields, Line, Value } from "../components/text.tsx";
import { amount, callerOf, duration, number } from "../format.ts";
import { useQuery } from "../query.ts";
import { linkTo } from "../route.ts";

export function RecordDetail({ recordKey }: { recordKey: string }): VNode {
  const query = useQuery("GET /api/activity/record", { key: recordKey }, { topic: "activity" });
  const { tool = "Record", outcome } = query.data ?? {};
  return (
    <Detail title={<Line value={tool} />} badges={outcome && <Outcome outcome={outcome} />}>
      <Loaded query={query}>{(record) => <RecordFacts {...record} />}</Loaded>
    </Detail>
  );
}

function RecordFacts({ record, ...row }: ActivityRecord): VNode {
  const field = (name: string) => {
    const value = record[name];
    if (isStringList(value)) return value.length > 0 && <Bullets items={value} />;
    return typeof value === "string" ? value : value !== undefined && <Value value={value} />;
  };
  const change = linkTo({ view: "changes", id: row.changeId, params: { workspace: row.workspace } });
  return (
    <>
      {typeof record.error === "string" && <Block value={record.error} />}
      <Facts
        facts={{
          "Time": <Time iso={row.time} whole />,
          "Took": row.durationMs !== undefined && duration(row.durationMs),
          "Called by": callerOf(row),
          "Replica": field("replica"),
          "Workspace": row.workspace,
          "Policy": row.decision,
          "Why": field("reason"),
          "Approved by": field("approvedBy"),
          "Dry run": record.dryRun === true && "Nothing was committed",
          "It could": field("grants"),
          "Changed": field("changed"),
          "Change": row.changeId && <a href={change}>Show the diff</a>,
        }}
      />
      {record.args !== undefined && (
        <Section title="Arguments">
          <Fields value={record.args} />
        </Section>
      )}
      <Disclosure title="The whole record">
        <Value value={record} />
      </Disclosure>
    </>
  );
}

export function ChainStatus(): VNode {
  const query = useQuery("GET /api/activity/verify", {});
  const [isOpen, setOpen] = useState(false);
  let [tone, words] = ["plain", query.error ? "The chain could not be checked" : "Checking the chain…"];
  if (query.data) {
    const { length } = query.data.faults;
    [tone, words] = length === 0 ? ["good", "The chain verifies"] : ["bad", `The chain has ${amount(length, "fault")}`];
  }
  const open = () => {
    query.reload();
    setOpen(true);
  };
  return (
    <>
      <button type="button" class="quiet" onClick={open}>
        <span class={`outcome ${tone}`}>{words}</span>
      </button>
      {isOpen && (
        <Dialog title="The log's hash chain" onClose={() => setOpen(false)}>
          <div class="detail-body" tabIndex={0}>
            <Loaded query={query}>{(verdict) => <VerdictFacts {...verdict} />}</Loaded>
          </div>
        </Dialog>
      )}
    </>
  );
}

function VerdictFacts({ faults, files, records, torn, retiredThrough, checked }: ChainVerdict): VNode {
  return (
    <>
      {faults.length === 0
        ? <Note tone="good">No record has been edited, removed or reordered.</Note>
        : (
          <Note tone="bad">
            <Bullets items={faults.map(({ file, message }) => `${file}: ${message}`)} />
          </Note>
        )}
      <Facts
        facts={{
          "Checked": <Time iso={checked} whole />,
          "Verified": `${amount(records, "record")}, in ${number(files - faults.length)} of ${amount(files, "file")}`,
          "Cut by a crash": torn.length > 0 && <Bullets items={torn} />,
          "Dropped up to": retiredThrough && <Time iso={retiredThrough} whole />,
        }}
      />
      <p class="muted">The hashes have no key, so someone who can rewrite the state folder can forge a whole chain.</p>
    </>
  );
}
