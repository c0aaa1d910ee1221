// What the routes of all views share: their shape, their errors and the checking of their requests.
import * as z from "npm:zod@4.6.7";
import type { ApiError, Routes } from "./api.ts";
import type { Viewer } from "./viewer.ts";

export const STATUSES: Record<ApiError["code"], number> = {
  BAD_REQUEST: 400,
  UNAUTHORIZED: 401,
  FORBIDDEN: 403,
  NOT_FOUND: 404,
  STALE: 409,
  GONE: 410,
  TOO_LARGE: 413,
  UNAVAILABLE: 422,
  FAILED: 500,
};

/** Ends a request. The message is a sentence for the user. */
export class RouteError extends Error {
  constructor(readonly code: ApiError["code"], message: string) {
    super(message);
  }
}

export function forbidden(message: string): RouteError {
  return new RouteError("FORBIDDEN", message);
}

export interface Exchange {
  /** Aborts if the page gives up on the request. */
  signal: AbortSignal;
  token: string;
  /** Where the request came from. */
  address: string;
  /** A route that signs in has none, and reading it throws. */
  readonly viewer: Viewer;
}

export type Handler<Reply> = (input: unknown, exchange: Exchange) => Reply | Promise<Reply>;

/** The handlers of the routes whose path starts with `/api/PREFIX`. */
export type Handlers<Prefix extends string = ""> = {
  [Name in keyof Routes as Name extends `${string} /api/${Prefix}${string}` ? Name : never]: Handler<
    Routes[Name]["reply"]
  >;
};

/** A handler that gets its request only if that has these fields. */
export function taking<Fields extends z.ZodRawShape, Reply>(
  fields: Fields,
  handle: (request: z.output<z.ZodObject<Fields>>, exchange: Exchange) => Reply | Promise<Reply>,
): Handler<Reply> {
  const schema = z.object(fields);
  return (input, exchange) => {
    const { data, error } = schema.safeParse(input);
    if (!error) return handle(data, exchange);
    const [{ path, message }] = error.issues;
    throw new RouteError("BAD_REQUEST", `${path.join(".") || "The request"}: ${message}.`);
  };
}

/** A whole number in a query. */
export function whole(least: number, most = Number.MAX_SAFE_INTEGER) {
  return z.coerce.number().int().min(least).max(most);
}

export function isoTime(milliseconds: number): string {
  return new Date(milliseconds).toISOString();
}
