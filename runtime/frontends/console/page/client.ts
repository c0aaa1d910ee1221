// Requests to the console's server, and the token that goes with them.
import type { ApiError, Routes } from "../api.ts";

export type Route = keyof Routes;
export type RequestOf<R extends Route> = Routes[R]["request"];
export type ReplyOf<R extends Route> = Routes[R]["reply"];

export const TOKEN_KEY = "toolcrib.token";

export class RequestError extends Error {
  constructor(message: string, readonly code: ApiError["code"] | "UNREACHABLE") {
    super(message);
  }
}

export function hasCode(error: unknown, ...codes: RequestError["code"][]): boolean {
  return error instanceof RequestError && codes.includes(error.code);
}

export async function request<R extends Route>(
  route: R,
  values: RequestOf<R>,
  signal?: AbortSignal,
): Promise<ReplyOf<R>> {
  const [method, path] = route.split(" ");
  const headers = new Headers();
  const token = localStorage.getItem(TOKEN_KEY);
  if (token) headers.set("authorization", `Bearer ${token}`);
  if (method === "POST") headers.set("content-type", "application/json");
  const url = `.${path}${method === "GET" ? queryOf(values) : ""}`;
  const body = method === "POST" ? JSON.stringify(values) : undefined;
  let response, reply;
  try {
    response = await fetch(url, { method, headers, body, signal, cache: "no-store" });
    reply = await response.json();
  } catch {
    throw new RequestError("The console did not answer.", "UNREACHABLE");
  }
  if (!response.ok) throw new RequestError(reply.error, reply.code);
  return reply;
}

/** `?a=1&b=2` for the values that are not empty, or nothing. */
export function queryOf(values: object): string {
  const given = Object.entries(values).filter(([, value]) => value !== undefined && value !== "");
  return given.length === 0 ? "" : `?${new URLSearchParams(given)}`;
}
