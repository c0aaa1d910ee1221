/** @jsxImportSource preact */
// One call that needs approval: all that it would do, and the answers.
import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Answer, WaitingCall, WaitingRow } from "../../api.ts";
import { hasCode, request } from "../client.ts";
import { Detail } from "../components/panes.tsx";
import { Bullets, Classes, Disclosure, Facts, Loaded, Note, type Parent, Section, Time } from "../components/parts.tsx";
import { Block, Fields, Line, Text, visible } from "../components/text.tsx";
import { status, waiting } from "../connection.ts";
import { Files } from "../diff/files.tsx";
import { callerOf, duration, sentence, type Tone } from "../format.ts";
import { type Query, useQuery } from "../query.ts";
import { linkTo, route } from "../route.ts";

/** A click or a key that was meant for something else must not answer a call that has only just appeared. */
const ARMING_MS = 600;

const CHOICE_CLASSES: Partial<Record<Answer, string>> = { yes: "primary", no: "" };

interface Verdict {
  tone: Tone;
  text: string;
}

interface Props {
  id: string;
  /** The call to offer once this one is settled. */
  next?: string;
  /** Whether the pointer is on the place where the answers are, and the handlers that find out. */
  aim?: [boolean, object];
}

/** A call that is repeated after its answer comes back with the same id, and then starts afresh. */
export function CallDetail(props: Props): VNode {
  const [round, setRound] = useState(0);
  return <Question key={round} {...props} restart={() => setRound(round + 1)} />;
}

function Question({ id, next, aim, restart }: Props & { restart(): void }): VNode {
  const [isAiming, overAnswers] = aim ?? [];
  const row = waiting.value.find((call) => call.id === id);
  const query = useQuery("GET /api/waiting/call", { id }, { keep: true });
  const call = useLast(query.data);
  const firstRevision = useRef<string | undefined>(undefined);
  firstRevision.current ??= call?.revision;
  const isOutdated = Boolean(row && (call ? row.revision !== call.revision : hasCode(query.error, "GONE")));
  useEffect(() => void (isOutdated && query.reload()), [isOutdated, row?.revision]);

  const [message, setMessage] = useState("");
  const [showsAll, setShowsAll] = useState(false);
  // A narrow window shows the call only once the address names it, and no window does while the console is away.
  const isArmed = useArmed(call && [call.revision, route.value.id, status.value].join());
  const { answer, isSending, verdict, problem } = useAnswer(query, call, message);
  const shown = useLast(row) ?? call;
  const settled = useRef<{ asked?: string; why: Verdict } | undefined>(undefined);
  if (verdict || (!row && !isSending)) settled.current ??= { asked: shown?.asked, why: whyGone(shown) };
  const ending = verdict ?? settled.current?.why;
  const isBack = Boolean(ending && row && row.asked !== settled.current?.asked);
  useEffect(() => void (isBack && !isAiming && restart()), [isBack, isAiming]);
  const canAnswer = isArmed && !isOutdated && !isSending && !ending;

  const answerByKey = (event: KeyboardEvent) => {
    const isTyping = (event.target as Element).matches("input, select");
    if (!canAnswer || isTyping || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
    const choice = call?.choices.find(({ key }) => key === event.key);
    if (choice) answer(choice.answer);
  };
  const footer = (
    <div class="detail-foot" {...overAnswers}>
      {/* The answers keep their room when the call is settled, so that nothing else slides under the pointer. */}
      <div class={`answers ${showsAll ? "all" : ""}`} inert={Boolean(ending)}>
        <p class="muted small" role={problem ? "alert" : undefined}>
          {problem ? <strong class="bad-text">{visible(problem)}</strong> : shown && <Deadline call={shown} />}
        </p>
        <input
          type="text"
          aria-label="A sentence for the model, to go with a no"
          placeholder="With a no, tell the model why (optional)"
          maxLength={1000}
          value={message}
          onInput={(event) => setMessage(event.currentTarget.value)}
          onKeyDown={(event) => event.key === "Enter" && !event.isComposing && canAnswer && answer("no")}
        />
        <div class="choices">
          {call?.choices.map((choice) => (
            <button
              key={choice.answer}
              type="button"
              class={CHOICE_CLASSES[choice.answer] ?? "lasting"}
              aria-disabled={!canAnswer}
              aria-keyshortcuts={choice.key}
              onClick={() => canAnswer && answer(choice.answer)}
            >
              <span>{visible(sentence(choice.label))}</span>
              <kbd aria-hidden="true">{choice.key}</kbd>
            </button>
          ))}
          <button type="button" class="show-all" aria-expanded={showsAll} onClick={() => setShowsAll(!showsAll)}>
            More
          </button>
        </div>
      </div>
      {ending && (
        <Ending {...ending} isOwn={Boolean(verdict)}>
          {isBack
            ? <button type="button" onClick={restart}>It is asked again</button>
            : next && <a class="button" href={linkTo({ view: "waiting", id: next })}>Next call</a>}
        </Ending>
      )}
    </div>
  );
  return (
    <Detail
      title={shown ? <Line value={shown.tool} /> : "This call is not waiting"}
      badges={shown && <Classes classes={shown.classes} />}
      footer={footer}
      onKeyDown={answerByKey}
    >
      {call && call.revision !== firstRevision.current && (
        <Note tone="warn">This call has changed since it was first shown. Read it again before you answer.</Note>
      )}
      {call && <CallFacts key={call.revision} call={call} />}
      {!call && row && <Loaded query={query}>{() => <span />}</Loaded>}
      {!call && !row && (
        <p class="muted">
          <a href="#/activity">Activity</a> shows what became of it.
        </p>
      )}
    </Detail>
  );
}

/** The value, or the last one that there was. */
function useLast<Value>(value: Value | undefined): Value | undefined {
  const last = useRef(value);
  return last.current = value ?? last.current;
}

/** Whether what `sight` names has been on the screen for long enough. Coming back to the tab starts the wait again. */
function useArmed(sight: string | undefined): boolean {
  const [armed, setArmed] = useState<string>();
  useEffect(() => {
    let timer: ReturnType<typeof setTimeout>;
    const restart = () => {
      clearTimeout(timer);
      setArmed(undefined);
      if (!document.hidden) timer = setTimeout(() => setArmed(sight), ARMING_MS);
    };
    restart();
    document.addEventListener("visibilitychange", restart);
    return () => {
      clearTimeout(timer);
      document.removeEventListener("visibilitychange", restart);
    };
  }, [sight]);
  return armed !== undefined && armed === sight;
}

function useAnswer(query: Query<WaitingCall>, call: WaitingCall | undefined, typed: string) {
  const [state, setState] = useState<{ isSending?: boolean; verdict?: Verdict; problem?: string }>({});
  const answer = async (answer: Answer) => {
    if (!call) return;
    setState({ isSending: true });
    const message = answer === "no" && typed.trim() ? typed.trim() : undefined;
    try {
      const { id, revision } = call;
      const { resumed } = await request("POST /api/waiting/answer", { id, revision, answer, message });
      setState({ verdict: verdictOn(answer, resumed) });
    } catch (error) {
      if (hasCode(error, "STALE")) query.reload();
      if (!hasCode(error, "GONE")) return setState({ problem: (error as Error).message });
      setState({ verdict: { tone: "warn", text: `Your answer did not count. ${whyGone(call).text}` } });
    }
  };
  return { ...state, answer };
}

function verdictOn(answer: Answer, resumed: boolean): Verdict {
  if (answer === "no") return { tone: "plain", text: "Declined." };
  if (resumed) return { tone: "good", text: "Approved. The call goes on." };
  return { tone: "good", text: "Approved. The client had stopped waiting, so ask the model to repeat the call." };
}

function whyGone(call: WaitingRow | undefined): Verdict {
  if (!call) return { tone: "plain", text: "It has been answered or withdrawn, or it has expired." };
  if (Date.parse(call.expires) <= Date.now()) return { tone: "warn", text: "This call expired without an answer." };
  return { tone: "plain", text: "This call was answered elsewhere, or withdrawn." };
}

function Ending({ tone, text, isOwn, children }: Verdict & Parent & { isOwn: boolean }): VNode {
  const box = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (isOwn) (box.current?.querySelector("a") ?? box.current)?.focus();
  }, [isOwn]);
  return (
    <div ref={box} class={`ending ${tone}`} tabIndex={-1}>
      <strong role="status">{text}</strong>
      {children}
    </div>
  );
}

function Deadline({ call: { waitsUntil, expires } }: { call: WaitingRow }): VNode {
  const [now, setNow] = useState(Date.now());
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  const left = duration(Math.max(1, Math.round((Date.parse(waitsUntil ?? expires) - now) / 1000)) * 1000);
  return (
    <>{waitsUntil ? `The caller waits for another ${left}.` : `Parked for ${left}. After a yes, repeat the call.`}</>
  );
}

function CallFacts({ call }: { call: WaitingCall }): VNode {
  const { id, revision, files } = call;
  const usePatch = (index: number) => useQuery("GET /api/waiting/patch", { id, revision, index });
  const args = Object.keys(call.args).length > 0 && <Fields value={call.args} />;
  // Beside a diff the arguments only repeat it, unless they are a command or may leave the machine.
  const foldsArgs = Boolean(files?.length) && !call.ran && !call.classes.includes("EXTERNAL");
  return (
    <>
      {call.whyNoYes && <Note tone="info">{call.whyNoYes}</Note>}
      {call.warnings.map((warning) => (
        <Note key={warning} tone="warn">
          <Text value={warning} />
        </Note>
      ))}
      <Facts
        facts={{
          "Asked by": (
            <>
              <Text value={callerOf(call)} />, at <Time iso={call.asked} />
            </>
          ),
          "Workspace": call.workspace,
          "Why it asks": call.reason,
          "It can": call.grants.length > 0 && <Bullets items={call.grants} />,
          "So far": call.ran,
        }}
      />
      {call.text && <Block value={call.text} />}
      {args && !foldsArgs && <Section title="Arguments">{args}</Section>}
      {args && foldsArgs && <Disclosure title="Arguments">{args}</Disclosure>}
      {files && <Files title="What a yes changes" files={files} usePatch={usePatch} />}
    </>
  );
}
