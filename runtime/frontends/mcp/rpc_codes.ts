// The SDK has these too, but a stdio server answers most clients without loading it.
export const PARSE_ERROR = -32700;
export const INVALID_REQUEST = -32600;
export const INVALID_PARAMS = -32602;
export const INTERNAL_ERROR = -32603;

/** The SDK sends an error's `code` and `data` on to the client. */
export function invalidParams(message: string, data?: unknown): Error {
  return Object.assign(new Error(message), { code: INVALID_PARAMS, data });
}
