import { MOST_MESSAGE_BYTES } from "../read_message.ts";

/** docs/mcp-http.md explains these. Sessions, requests and streams count per caller, so that one cannot shut out another. */
export const HTTP_LIMITS = {
  bodyBytes: MOST_MESSAGE_BYTES,
  allBodyBytes: 128 * 1024 * 1024,
  connections: 4_096,
  receiveMs: 60_000,
  requests: 256,
  streams: 256,
  sessions: 256,
  sessionIdleMs: 30 * 60_000,
  /** Most clients leave without ending their session, so one that is idle this long gives way to a new one. */
  sessionYieldMs: 60_000,
  drainMs: 10_000,
};

export type HttpLimits = typeof HTTP_LIMITS;
