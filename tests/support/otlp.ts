// A collector on loopback, which takes OTLP over HTTP. It decodes JSON, and keeps protobuf as it came.
import assert from "node:assert/strict";
import { mockServer } from "./runtime.ts";
import { scratch } from "./scratch.ts";

function valueOf({ stringValue, intValue, boolValue }) {
  return intValue === undefined ? stringValue ?? boolValue : Number(intValue);
}

function decoded(item) {
  const attributes = Object.fromEntries((item.attributes ?? []).map(({ key, value }) => [key, valueOf(value)]));
  return { ...item, attributes };
}

/** `answer` may give another response than the usual one. */
export function collector(answer = () => undefined) {
  const posts = [];
  const server = mockServer(async (request) => {
    const text = new TextDecoder().decode(await request.bytes());
    posts.push({ path: new URL(request.url).pathname, headers: Object.fromEntries(request.headers), text });
    return await answer() ?? new Response(request.headers.get("content-type") === "application/json" ? "{}" : "");
  });
  const sent = (path) => posts.filter((post) => post.path === path).map(({ text }) => JSON.parse(text));
  const resourceSpans = () => sent("/v1/traces").flatMap((body) => body.resourceSpans);
  return {
    url: server.url,
    posts,
    /** Spans and records go in one batch at exit, and the wait for that is long, so that load changes nothing. */
    env: {
      OTEL_EXPORTER_OTLP_ENDPOINT: server.url,
      OTEL_EXPORTER_OTLP_PROTOCOL: "http/json",
      OTEL_EXPORTER_OTLP_TIMEOUT: "60000",
      OTEL_BSP_SCHEDULE_DELAY: "3600000",
      OTEL_BLRP_SCHEDULE_DELAY: "3600000",
      OTEL_METRIC_EXPORT_INTERVAL: "3600000",
    },
    paths: () => [...new Set(posts.map(({ path }) => path))].sort(),
    resource: () => decoded(resourceSpans()[0].resource).attributes,
    spans: () => resourceSpans().flatMap((one) => one.scopeSpans).flatMap((one) => one.spans).map(decoded),
    logs: () =>
      sent("/v1/logs").flatMap((body) => body.resourceLogs).flatMap((one) => one.scopeLogs)
        .flatMap((one) => one.logRecords).map(decoded),
    /** A metric's points in the last export, each with its `value`, or its count for a histogram. */
    points(name) {
      const metrics = sent("/v1/metrics").at(-1)?.resourceMetrics[0].scopeMetrics[0].metrics ?? [];
      const { sum, gauge, histogram } = metrics.find((metric) => metric.name === name) ?? {};
      const points = (sum ?? gauge ?? histogram)?.dataPoints ?? [];
      return points.map((point) => ({ ...decoded(point), value: Number(point.asInt ?? point.count) }));
    },
    /** The sum of the points that have these labels. */
    total(name, labels = {}) {
      const matches = ({ attributes }) => Object.entries(labels).every(([key, value]) => attributes[key] === value);
      return this.points(name).filter(matches).reduce((sum, { value }) => sum + value, 0);
    },
    [Symbol.asyncDispose]: server[Symbol.asyncDispose],
  };
}

/** For a build: one call from the command line sends all three signals, in the default protocol. */
export async function sendsTelemetry(command) {
  await using otlp = collector();
  await using s = scratch({}, { start: () => command });
  const env = { ...otlp.env, OTEL_EXPORTER_OTLP_PROTOCOL: "" };
  assert.equal((await s.call("get_time", {}, [], { env })).success, true);
  assert.deepEqual(otlp.paths(), ["/v1/logs", "/v1/metrics", "/v1/traces"]);
  for (const { headers, text } of otlp.posts) {
    assert.equal(headers["content-type"], "application/x-protobuf");
    assert.match(text, /get_time/);
  }
}
