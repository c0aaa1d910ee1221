// Sets up OpenTelemetry's SDK. Nothing is registered globally, so a program that embeds toolcrib keeps its own setup.
import { hostname } from "node:os";
import { type ExportResult, getNumberFromEnv } from "npm:@opentelemetry/core@3.1.2";
import { OTLPLogExporter as JsonLogs } from "npm:@opentelemetry/exporter-logs-otlp-http@0.302.0";
import { OTLPLogExporter as ProtobufLogs } from "npm:@opentelemetry/exporter-logs-otlp-proto@0.302.0";
import { OTLPMetricExporter as JsonMetrics } from "npm:@opentelemetry/exporter-metrics-otlp-http@0.302.0";
import { OTLPMetricExporter as ProtobufMetrics } from "npm:@opentelemetry/exporter-metrics-otlp-proto@0.302.0";
import { OTLPTraceExporter as JsonTraces } from "npm:@opentelemetry/exporter-trace-otlp-http@0.302.0";
import { OTLPTraceExporter as ProtobufTraces } from "npm:@opentelemetry/exporter-trace-otlp-proto@0.302.0";
import {
  defaultResource,
  detectResources,
  type Resource,
  resourceAttributesEnvDetector,
  resourceFromAttributes,
  serviceNameEnvDetector,
} from "npm:@opentelemetry/resources@3.1.2";
import { BatchLogRecordProcessor, LoggerProvider } from "npm:@opentelemetry/sdk-logs@3.1.2";
import { MeterProvider, PeriodicExportingMetricReader } from "npm:@opentelemetry/sdk-metrics@3.1.2";
import {
  AlwaysOffSampler,
  AlwaysOnSampler,
  BatchSpanProcessor,
  ParentBasedSampler,
  type Sampler,
  TraceIdRatioBasedSampler,
  TracerProvider,
} from "npm:@opentelemetry/sdk-trace@3.1.2";
import project from "../../../deno.json" with { type: "json" };
import { untilAborted } from "../../core/async.ts";
import { messageOf } from "../../core/result.ts";
import type { Notices } from "../notices.ts";
import { type Protocol, setting, type Signal, type Wanted } from "./settings.ts";

/** How long closing waits for the collector, unless `OTEL_EXPORTER_OTLP_TIMEOUT` is set. */
const FLUSH_MS = 2_000;
const METRIC_INTERVAL_MS = 60_000;
const METRIC_TIMEOUT_MS = 30_000;
/** A call has about six spans, so the SDK's default of 2,048 would overflow in a burst of a few hundred calls. */
const QUEUED_SPANS = 16_384;

const EXPORTERS = {
  "http/protobuf": { TRACES: ProtobufTraces, METRICS: ProtobufMetrics, LOGS: ProtobufLogs },
  "http/json": { TRACES: JsonTraces, METRICS: JsonMetrics, LOGS: JsonLogs },
};

/** A provider for each signal that is wanted. The exporters read their own variables: endpoint, headers, TLS and so on. */
export class Providers implements AsyncDisposable {
  readonly traces?: TracerProvider;
  readonly metrics?: MeterProvider;
  readonly logs?: LoggerProvider;

  constructor({ protocols }: Wanted, private readonly notices: Notices) {
    const resource = ownResource();
    const [traces, metrics, logs] = [protocols.get("TRACES"), protocols.get("METRICS"), protocols.get("LOGS")];
    this.traces = traces && this.#tracerProvider(resource, traces);
    this.metrics = metrics && this.#meterProvider(resource, metrics);
    this.logs = logs && this.#loggerProvider(resource, logs);
  }

  /** Sends what is buffered. Never rejects. */
  async [Symbol.asyncDispose](): Promise<void> {
    const waitMs = positive("OTEL_EXPORTER_OTLP_TIMEOUT") ?? FLUSH_MS;
    const flushed = Promise.allSettled([this.traces, this.metrics, this.logs].map((one) => one?.shutdown()));
    if (await untilAborted(flushed, AbortSignal.timeout(waitMs))) return;
    this.notices.update("telemetry", [`Some telemetry is lost: the collector did not take it within ${waitMs} ms.`]);
  }

  #tracerProvider(resource: Resource, protocol: Protocol): TracerProvider {
    const exporter = this.#watched("TRACES", new EXPORTERS[protocol].TRACES());
    const batching = batchingOf("BSP");
    const processor = new BatchSpanProcessor({ exporter, maxQueueSize: QUEUED_SPANS, ...batching });
    return new TracerProvider({ resource, sampler: this.#sampler(), spanProcessors: [processor] });
  }

  #meterProvider(resource: Resource, protocol: Protocol): MeterProvider {
    const exporter = this.#watched("METRICS", new EXPORTERS[protocol].METRICS());
    const exportIntervalMillis = positive("OTEL_METRIC_EXPORT_INTERVAL") ?? METRIC_INTERVAL_MS;
    const timeoutMs = positive("OTEL_METRIC_EXPORT_TIMEOUT") ?? METRIC_TIMEOUT_MS;
    const exportTimeoutMillis = Math.min(timeoutMs, exportIntervalMillis);
    const reader = new PeriodicExportingMetricReader({ exporter, exportIntervalMillis, exportTimeoutMillis });
    return new MeterProvider({ resource, readers: [reader] });
  }

  #loggerProvider(resource: Resource, protocol: Protocol): LoggerProvider {
    const exporter = this.#watched("LOGS", new EXPORTERS[protocol].LOGS());
    const processor = new BatchLogRecordProcessor({ exporter, ...batchingOf("BLRP") });
    return new LoggerProvider({ resource, processors: [processor] });
  }

  #sampler(): Sampler {
    const name = setting("OTEL_TRACES_SAMPLER")?.toLowerCase() ?? "parentbased_always_on";
    const root = rootSampler(name.replace(/^parentbased_/, ""));
    if (root) return name.startsWith("parentbased_") ? new ParentBasedSampler({ root }) : root;
    this.notices.update("sampler", [`OTEL_TRACES_SAMPLER is ignored, since toolcrib has no ${JSON.stringify(name)}.`]);
    return new ParentBasedSampler({ root: new AlwaysOnSampler() });
  }

  /** Tells the user once when exports begin to fail. The SDK would tell only its global logger. */
  #watched<Items, Exporter extends { export(items: Items, done: (result: ExportResult) => void): void }>(
    signal: Signal,
    exporter: Exporter,
  ): Exporter {
    const send = exporter.export.bind(exporter);
    exporter.export = (items, done) =>
      send(items, (result) => {
        const failures = result.error ? [messageOf(result.error)] : [];
        const lines = failures.map((why) => `The collector did not take toolcrib's ${signal.toLowerCase()}: ${why}`);
        this.notices.update(`telemetry ${signal}`, lines);
        done(result);
      });
    return exporter;
  }
}

/** The SDK's detector for the process is left out, since it reports the command line, which may hold a call's secrets. */
function ownResource(): Resource {
  const own = resourceFromAttributes({
    "service.name": "toolcrib",
    "service.version": project.version,
    "service.instance.id": crypto.randomUUID(),
    "host.name": hostname(),
    "process.pid": Deno.pid,
  });
  const given = detectResources({ detectors: [resourceAttributesEnvDetector, serviceNameEnvDetector] });
  return defaultResource().merge(own).merge(given);
}

function rootSampler(name: string): Sampler | undefined {
  if (name === "always_on") return new AlwaysOnSampler();
  if (name === "always_off") return new AlwaysOffSampler();
  if (name === "traceidratio") return new TraceIdRatioBasedSampler(getNumberFromEnv("OTEL_TRACES_SAMPLER_ARG") ?? 1);
}

/** The options that are set for the batches of spans (`BSP`) or of log records (`BLRP`). */
function batchingOf(kind: "BSP" | "BLRP"): Record<string, number> {
  const variables = {
    scheduledDelayMillis: "SCHEDULE_DELAY",
    exportTimeoutMillis: "EXPORT_TIMEOUT",
    maxQueueSize: "MAX_QUEUE_SIZE",
    maxExportBatchSize: "MAX_EXPORT_BATCH_SIZE",
  };
  const options = Object.entries(variables).map(([option, name]) => [option, positive(`OTEL_${kind}_${name}`)]);
  return Object.fromEntries(options.filter(([, value]) => value !== undefined));
}

function positive(variable: string): number | undefined {
  const value = getNumberFromEnv(variable);
  return value !== undefined && value > 0 ? value : undefined;
}
