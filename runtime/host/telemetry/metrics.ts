// The metrics. Every label comes from a closed set, or is the name of a tool that exists.
import {
  type Attributes,
  type Counter,
  type Histogram,
  type Meter,
  type UpDownCounter,
  ValueType,
} from "npm:@opentelemetry/api@1.10.0";
import type { Entry } from "../../audit/entry.ts";
import type { Stage } from "../../calls/observer.ts";

/** In seconds. From 0.01 on, these are the boundaries of MCP's conventions. A warm call is quicker than that. */
const BOUNDARIES = [0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300];

/** What is read at each export. */
export interface Gauges {
  processes(): { busy: number; idle: number };
  parked(): Promise<number>;
}

/** The name of an unknown tool is whatever a model made up, so it is in no label and in no span's name. */
export function knownTool({ tool, sourceHash }: Entry): string | undefined {
  return sourceHash === undefined ? undefined : tool;
}

export class Metrics {
  readonly #calls: Counter;
  readonly #decisions: Counter;
  readonly #active: UpDownCounter;
  readonly #callDuration: Histogram;
  readonly #stageDuration: Histogram;
  readonly #mcpDuration: Histogram;
  #waiting = 0;

  constructor(meter: Meter, gauges: Gauges) {
    const count = (unit: string, description: string) => ({ unit: `{${unit}}`, description, valueType: ValueType.INT });
    const duration = (name: string, description: string) =>
      meter.createHistogram(name, { unit: "s", description, advice: { explicitBucketBoundaries: BOUNDARIES } });

    this.#calls = meter.createCounter("toolcrib.calls", count("call", "Calls that have ended."));
    this.#decisions = meter.createCounter("toolcrib.decisions", count("decision", "Decisions of the policy."));
    this.#active = meter.createUpDownCounter("toolcrib.calls.active", count("call", "Calls that are under way."));
    this.#callDuration = duration("toolcrib.call.duration", "How long calls take.");
    this.#stageDuration = duration("toolcrib.stage.duration", "How long the stages of calls take.");
    this.#mcpDuration = duration("mcp.server.operation.duration", "How long the calls of MCP clients take.");

    meter.createObservableUpDownCounter("toolcrib.approvals.waiting", count("call", "Calls that wait for a person."))
      .addCallback((result) => result.observe(this.#waiting));
    meter.createObservableGauge("toolcrib.approvals.parked", count("call", "Parked calls that have no answer."))
      .addCallback(async (result) => result.observe(await gauges.parked()));
    meter.createObservableUpDownCounter("toolcrib.processes", count("process", "The processes of tools."))
      .addCallback((result) => {
        for (const [state, n] of Object.entries(gauges.processes())) {
          result.observe(n, { "toolcrib.process.state": state });
        }
      });
  }

  callBegan(): void {
    this.#active.add(1);
  }

  /** `mcp` has the labels of MCP's conventions, for a call that a client made itself. */
  callEnded(entry: Entry, seconds: number, mcp?: Attributes): void {
    const labels = {
      ...toolLabel(entry),
      "toolcrib.frontend": entry.frontend,
      "toolcrib.outcome": entry.outcome,
    };
    this.#active.add(-1);
    this.#calls.add(1, labels);
    this.#callDuration.record(seconds, labels);
    if (mcp) this.#mcpDuration.record(seconds, mcp);
  }

  /** Counts each record that has a decision, and so also the redirects and connections that were judged. */
  recorded(entry: Entry): void {
    if (!entry.decision || entry.jobEvent === "end") return;
    this.#decisions.add(1, { ...toolLabel(entry), "toolcrib.decision": entry.decision });
  }

  stageBegan(stage: Stage): void {
    if (stage === "approval") this.#waiting++;
  }

  stageEnded(stage: Stage, seconds: number): void {
    if (stage === "approval") this.#waiting--;
    this.#stageDuration.record(seconds, { "toolcrib.stage": stage });
  }
}

export function toolLabel(entry: Entry): Attributes {
  const tool = knownTool(entry);
  return tool === undefined ? {} : { "gen_ai.tool.name": tool };
}
