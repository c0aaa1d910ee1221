// Reads which signals the `OTEL_*` variables ask for. This is all of telemetry that is loaded when they ask for none.

export const SIGNALS = ["TRACES", "METRICS", "LOGS"] as const;
export type Signal = typeof SIGNALS[number];

const PROTOCOLS = ["http/protobuf", "http/json"] as const;
export type Protocol = typeof PROTOCOLS[number];

export interface Wanted {
  /** The signals to send. */
  protocols: Map<Signal, Protocol>;
  /** Why others that were asked for are not sent. */
  problems: string[];
}

/** An empty variable counts as unset. */
export function setting(name: string): string | undefined {
  return Deno.env.get(name)?.trim() || undefined;
}

/** The variable that sets an exporter's `option` for this signal: its own, or else the one for all. */
function variableFor(signal: Signal, option: string): string {
  const own = `OTEL_EXPORTER_OTLP_${signal}_${option}`;
  return setting(own) ? own : `OTEL_EXPORTER_OTLP_${option}`;
}

/**
 * Unlike OpenTelemetry's default, a signal is sent only if it has an endpoint or its exporter is named. A setting that
 * cannot be followed is no error, since it may be meant for another program in the same environment.
 */
export function wantedSignals(): Wanted {
  const protocols = new Map<Signal, Protocol>();
  const problems = new Set<string>();
  for (const signal of setting("OTEL_SDK_DISABLED")?.toLowerCase() === "true" ? [] : SIGNALS) {
    const exporters = setting(`OTEL_${signal}_EXPORTER`)?.toLowerCase().split(/\s*,\s*/);
    const endpointVariable = variableFor(signal, "ENDPOINT");
    const endpoint = setting(endpointVariable);
    if (exporters?.includes("none") || (!exporters && !endpoint)) continue;

    const protocolVariable = variableFor(signal, "PROTOCOL");
    const named = setting(protocolVariable)?.toLowerCase() ?? PROTOCOLS[0];
    const protocol = PROTOCOLS.find((one) => one === named);
    if (exporters && !exporters.includes("otlp")) {
      problems.add(`OTEL_${signal}_EXPORTER is ${JSON.stringify(exporters.join())}, and toolcrib has only "otlp".`);
    } else if (!protocol) {
      const advice = `Use ${PROTOCOLS.join(" or ")}, which a collector takes on port 4318.`;
      problems.add(`${protocolVariable} is ${JSON.stringify(named)}, which toolcrib does not speak. ${advice}`);
    } else if (endpoint && !/^https?:$/.test(URL.parse(endpoint)?.protocol ?? "")) {
      // The exporter would fall back to localhost. The value is not shown, since a URL may hold a password.
      problems.add(`${endpointVariable} is not a URL that starts with http:// or https://.`);
    } else {
      protocols.set(signal, protocol);
    }
  }
  return { protocols, problems: [...problems].map((problem) => `Telemetry is not sent: ${problem}`) };
}
