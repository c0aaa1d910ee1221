// Turns calls into spans, metrics and log records, named as OpenTelemetry's conventions for MCP and GenAI say.
import {
  type Attributes,
  type Context,
  context,
  createNoopMeter,
  defaultTextMapSetter,
  INVALID_SPAN_CONTEXT,
  type Logger,
  ROOT_CONTEXT,
  SeverityNumber,
  type Span,
  type SpanContext,
  SpanKind,
  type SpanOptions,
  SpanStatusCode,
  trace,
  type Tracer,
} from "npm:@opentelemetry/api@1.10.0";
import { W3CTraceContextPropagator } from "npm:@opentelemetry/core@3.1.2";
import project from "../../../deno.json" with { type: "json" };
import type { AuditRecord } from "../../audit/entry.ts";
import type { RecordListener } from "../../audit/log.ts";
import type { CallObserver, CallSpan, McpOrigin, Stage } from "../../calls/observer.ts";
import type { Notices } from "../notices.ts";
import { type Gauges, knownTool, Metrics, toolLabel } from "./metrics.ts";
import { Providers } from "./providers.ts";
import { setting, type Wanted } from "./settings.ts";

type Origin = Parameters<CallObserver["begin"]>[0];

const W3C = new W3CTraceContextPropagator();

/** One host's telemetry. The SDK buffers all of it, and sends it in the background. */
export class Telemetry implements CallObserver, AsyncDisposable {
  readonly metrics: Metrics;
  readonly #providers: Providers;
  readonly #tracer?: Tracer;
  readonly #logger?: Logger;

  constructor(wanted: Wanted, gauges: Gauges, notices: Notices) {
    const { traces, metrics, logs } = this.#providers = new Providers(wanted, notices);
    this.#tracer = traces?.getTracer("toolcrib", project.version);
    this.#logger = logs?.getLogger("toolcrib", project.version);
    this.metrics = new Metrics(metrics?.getMeter("toolcrib", project.version) ?? createNoopMeter(), gauges);
  }

  begin(origin: Origin): CallSpan {
    return new ObservedCall(this, origin);
  }

  /** Without traces, the span only stands for its parent, so that log records still name the caller's trace. */
  startSpan(name: string, options: SpanOptions, parent: Context): Span {
    return this.#tracer?.startSpan(name, options, parent) ??
      trace.wrapSpanContext(trace.getSpanContext(parent) ?? INVALID_SPAN_CONTEXT);
  }

  /** The body is the line of the audit log, so that a collector's copy can be checked against the file. */
  emit(record: AuditRecord, line: string, within: Context = ROOT_CONTEXT): void {
    this.metrics.recorded(record);
    const severityText = record.outcome === "success" ? "INFO" : "WARN";
    this.#logger?.emit({
      eventName: "toolcrib.audit",
      severityText,
      severityNumber: SeverityNumber[severityText],
      body: line,
      attributes: attributesOf(record),
      context: within,
    });
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#providers[Symbol.asyncDispose]();
  }
}

class ObservedCall implements CallSpan {
  readonly #began = performance.now();
  readonly #span: Span;
  readonly #context: Context;
  /** Set if an MCP client made this very call. */
  readonly #mcp?: Attributes;

  constructor(private readonly telemetry: Telemetry, { frontend, mcp, span: outer }: Origin) {
    const isNested = outer instanceof ObservedCall;
    const [parent, ...others] = isNested ? [outer.#span.spanContext()] : callersSpans(mcp);
    if (mcp && !isNested) this.#mcp = mcpAttributes(mcp, frontend);
    const options = {
      kind: this.#mcp ? SpanKind.SERVER : SpanKind.INTERNAL,
      links: others.filter(({ traceId, spanId }) => traceId !== parent.traceId || spanId !== parent.spanId).map((
        context,
      ) => ({ context })),
    };
    const above = parent ? trace.setSpanContext(ROOT_CONTEXT, parent) : ROOT_CONTEXT;
    this.#span = telemetry.startSpan(this.#operation, options, above);
    this.#context = trace.setSpan(ROOT_CONTEXT, this.#span);
    telemetry.metrics.callBegan();
  }

  get #operation(): string {
    return String(this.#mcp?.["mcp.method.name"] ?? "execute_tool");
  }

  stage(name: Stage): Disposable {
    const { metrics } = this.telemetry;
    const began = performance.now();
    const span = this.telemetry.startSpan(name, {}, this.#context);
    metrics.stageBegan(name);
    return {
      [Symbol.dispose]() {
        span.end();
        metrics.stageEnded(name, secondsSince(began));
      },
    };
  }

  readonly onRecord: RecordListener = (record, line) => this.telemetry.emit(record, line, this.#context);

  traceContext(): Record<string, string> {
    const carrier: Record<string, string> = {};
    W3C.inject(this.#context, carrier, defaultTextMapSetter);
    return carrier;
  }

  end(record: AuditRecord): void {
    const isToolCall = this.#operation === "tools/call" || this.#operation === "execute_tool";
    const hasFailed = record.outcome !== "success";
    const conventional = {
      ...this.#mcp,
      ...isToolCall && { "gen_ai.operation.name": "execute_tool", ...toolLabel(record) },
      // MCP's conventions have one type for every result with `isError`.
      ...hasFailed && { "error.type": this.#operation === "tools/call" ? "tool_error" : record.outcome },
    };
    const tool = knownTool(record);
    if (isToolCall && tool) this.#span.updateName(`${this.#operation} ${tool}`);
    this.#span.setAttributes({ ...attributesOf(record), ...conventional });
    if (hasFailed) this.#span.setStatus({ code: SpanStatusCode.ERROR, message: record.error });
    this.#span.end();
    this.telemetry.metrics.callEnded(record, secondsSince(this.#began), this.#mcp && conventional);
  }
}

/**
 * The spans that the caller names, with the parent first. One HTTP request may carry several messages, so a message's
 * own context comes before the header's. Other callers have their program's active span, or `TRACEPARENT`.
 */
function callersSpans(mcp?: McpOrigin): SpanContext[] {
  const contexts = mcp
    ? [extracted((key) => mcp.meta?.[key]), extracted((key) => mcp.headers?.get(key))]
    : [context.active(), extracted((key) => setting(key.toUpperCase()))];
  return contexts.flatMap((one) => trace.getSpanContext(one) ?? []);
}

function extracted(lookUp: (key: string) => unknown): Context {
  const get = (_carrier: unknown, key: string) => {
    const value = lookUp(key);
    return typeof value === "string" ? value : undefined;
  };
  return W3C.extract(ROOT_CONTEXT, undefined, { get, keys: () => [] });
}

/** The server has a handler for the method and has agreed to the revision, so both are from a closed set. */
function mcpAttributes({ method = "tools/call", revision }: McpOrigin, frontend: string): Attributes {
  return {
    "mcp.method.name": method,
    ...revision && { "mcp.protocol.version": revision },
    ...frontend === "mcp-http"
      ? { "network.transport": "tcp", "network.protocol.name": "http" }
      : { "network.transport": "pipe" },
  };
}

/** What a search would ask for. The arguments are only in the body of the log record. */
function attributesOf(record: AuditRecord): Attributes {
  const attributes = {
    "gen_ai.tool.name": record.tool,
    "enduser.id": record.principal,
    "user.name": record.person,
    "toolcrib.replica": record.replica,
    "toolcrib.frontend": record.frontend,
    "toolcrib.client": record.client,
    "toolcrib.session": record.session,
    "toolcrib.workspace": record.workspace,
    "toolcrib.feature": record.feature,
    "toolcrib.decision": record.decision,
    "toolcrib.approved_by": record.approvedBy,
    "toolcrib.outcome": record.outcome,
    "toolcrib.dry_run": record.dryRun,
    "toolcrib.change_id": record.changeId,
    "toolcrib.job": record.job,
  };
  return Object.fromEntries(Object.entries(attributes).filter(([, value]) => value !== undefined));
}

function secondsSince(began: number): number {
  return (performance.now() - began) / 1000;
}
