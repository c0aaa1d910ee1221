/** @jsxImportSource preact */
// Calling a tool through the gate, from a form.
import type { VNode } from "preact";
import { useEffect, useId, useRef, useState } from "preact/hooks";
import { isObject } from "../../../../core/json.ts";
import { printableLine } from "../../../../core/printable.ts";
import type { JsonObject, ToolDetail } from "../../api.ts";
import { type ReplyOf, request } from "../client.ts";
import { Dialog, Note, Outcome, Problem } from "../components/parts.tsx";
import { Block, Fields, Line, Text } from "../components/text.tsx";
import { waiting } from "../connection.ts";
import { Preview } from "../diff/files.tsx";
import { duration } from "../format.ts";
import { isTeam } from "../team.ts";
import { argumentsOf, type Field, fieldsOf, typedOf } from "./tools_fields.ts";
import { CallDetail } from "./waiting_call.tsx";

type Reply = ReplyOf<"POST /api/tools/call">;

const HINTS: Partial<Record<Field["kind"], string>> = { lines: "one on each line", json: "JSON", any: "text or JSON" };
const WHOLE: Field = { name: "Arguments", kind: "json", required: true };

export function ToolForm({ workspace, tool }: { workspace: string; tool: ToolDetail }): VNode {
  const fields = fieldsOf(tool.inputSchema);
  const [typed, setTyped] = useState<ReadonlyMap<string, string>>(new Map());
  /** All the arguments as JSON, for what the fields cannot say. */
  const [json, setJson] = useState<string>();
  const [running, setRunning] = useState<{ tag: string; controller: AbortController }>();
  const [outcome, setOutcome] = useState<{ reply?: Reply; problem?: string }>({});
  useEffect(() => () => running?.controller.abort(), [running]);

  const readArguments = (): JsonObject => {
    if (json === undefined) return argumentsOf(fields, typed);
    const args = argumentsOf([WHOLE], new Map([[WHOLE.name, json.trim() || "{}"]]))[WHOLE.name];
    if (!isObject(args)) throw new Error("The arguments must be a JSON object.");
    return args;
  };
  const run = async (dryRun: boolean) => {
    if (running) return;
    const [tag, controller] = [crypto.randomUUID(), new AbortController()];
    try {
      const call = { workspace, name: tool.name, args: readArguments(), dryRun, tag };
      setOutcome({});
      setRunning({ tag, controller });
      setOutcome({ reply: await request("POST /api/tools/call", call, controller.signal) });
    } catch (error) {
      setOutcome({ problem: controller.signal.aborted ? "The call was cancelled." : (error as Error).message });
    }
    setRunning(undefined);
  };
  const switchMode = () => {
    try {
      const args = readArguments();
      if (json !== undefined) setTyped(typedOf(fields, args));
      setJson(json === undefined ? JSON.stringify(args, null, 2) : undefined);
      setOutcome(({ reply }) => ({ reply }));
    } catch (error) {
      setOutcome({ problem: (error as Error).message });
    }
  };
  const submit = (event: Event) => {
    event.preventDefault();
    run(false);
  };
  const cancel = () => running?.controller.abort();
  const asked = running && waiting.value.find((call) => call.tag === running.tag);
  return (
    <>
      <form class="form" onSubmit={submit}>
        {json !== undefined ? <Input field={WHOLE} value={json} onChange={setJson} /> : fields.map((field) => (
          <Input
            key={field.name}
            field={field}
            isSecret={tool.sensitive.includes(field.name)}
            value={typed.get(field.name) ?? ""}
            onChange={(text) => setTyped((typed) => new Map(typed).set(field.name, text))}
          />
        ))}
        <div class="choices">
          <button type="submit" class="primary" aria-disabled={Boolean(running)}>Run</button>
          {!isTeam && <button type="button" aria-disabled={Boolean(running)} onClick={() => run(true)}>Dry run</button>}
          <button type="button" class="quiet" aria-pressed={json !== undefined} onClick={switchMode}>As JSON</button>
          {running && <button type="button" class="quiet" onClick={cancel}>Cancel</button>}
        </div>
      </form>
      <div class="result" role="status" aria-label="Result">
        {running && <p class="loading">Running…</p>}
        {outcome.problem && <Problem message={outcome.problem} />}
        {outcome.reply && <Result {...outcome.reply} />}
      </div>
      {asked && (
        <Dialog title="This call needs your approval" large onClose={cancel}>
          <CallDetail key={asked.id} id={asked.id} />
        </Dialog>
      )}
    </>
  );
}

function Input(props: { field: Field; value: string; isSecret?: boolean; onChange(text: string): void }): VNode {
  const { field: { name, kind, required, description, fallback, choices, example }, value, isSecret, onChange } = props;
  const id = useId();
  const inWords = (value: unknown) => printableLine(typeof value === "string" ? value : JSON.stringify(value));
  const placeholder = fallback === undefined ? "" : `Default: ${inWords(fallback)}`;
  const shared = {
    id,
    value,
    "aria-describedby": description && `${id}-about`,
    onInput: (event: Event) => onChange((event.currentTarget as HTMLInputElement).value),
  };
  let control = <textarea {...shared} rows={1} spellcheck={false} placeholder={placeholder} />;
  if (choices) {
    control = (
      <select {...shared}>
        <option value="">{placeholder || "Not given"}</option>
        {choices.map((one, index) => <option key={index} value={JSON.stringify(one)}>{inWords(one)}</option>)}
      </select>
    );
  } else if (isSecret) control = <input {...shared} type="password" autocomplete="off" />;
  else if (kind === "number") control = <input {...shared} type="text" placeholder={placeholder} />;
  return (
    <div class="field">
      <span>
        <label for={id} class="mono">
          <Line value={name} />
        </label>{" "}
        <span class="muted small">{[required && "required", HINTS[kind]].filter(Boolean).join(", ")}</span>
      </span>
      {control}
      {description && (
        <span id={`${id}-about`} class="muted small prose">
          <Text value={description} lines />
        </span>
      )}
      {example !== undefined && (
        <span class="muted small">
          Written as{" "}
          <span class="mono">
            <Text value={JSON.stringify(example)} />
          </span>
        </span>
      )}
    </div>
  );
}

function Result({ result, durationMs, files }: Reply): VNode {
  const head = useRef<HTMLParagraphElement>(null);
  useEffect(() => void head.current?.parentElement?.scrollIntoView({ block: "nearest" }), []);
  return (
    <>
      <p ref={head}>
        <Outcome outcome={result.success ? "success" : result.code} />{" "}
        <span class="muted">in {duration(durationMs)}</span>
      </p>
      {!result.success ? <Block value={result.error} /> : (
        <>
          {result.notice && (
            <Note>
              <Text value={result.notice} lines />
            </Note>
          )}
          {files && <Preview title="What a run would change" files={files} />}
          <Fields value={files ? withoutDiff(result.data) : result.data} />
          {result.content?.map((block, index) =>
            block.type === "image"
              ? <img key={index} src={`data:${block.mimeType};base64,${block.data}`} alt="The image in the result" />
              : <Fields key={index} value={block} />
          )}
        </>
      )}
    </>
  );
}

/** A dry run's data has the diff as text, which would repeat the one that is drawn. */
function withoutDiff(data: unknown): JsonObject {
  const { diff: _diff, ...rest } = data as JsonObject;
  return rest;
}
