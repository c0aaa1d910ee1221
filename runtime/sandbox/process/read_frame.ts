import { type GuestFrame, OUTPUT_FRAME_CHARS, type Service, type Staged } from "../../core/frames.ts";
import { isObject, isStringList, nestsDeeperThan } from "../../core/json.ts";
import { LIMITS } from "../../core/limits.ts";
import { type CallResult, type Content, isErrorCode } from "../../core/result.ts";

const LEVELS = ["debug", "info", "warning", "error"] as const;
const MAX_MESSAGE_LENGTH = 10_000;

/** Rebuilds a frame from what a tool's process sent, keeping only what is well formed. `undefined` if it is no frame. */
export function readFrame(json: string): GuestFrame | undefined {
  let frame: unknown;
  try {
    frame = JSON.parse(json);
  } catch {
    return undefined;
  }
  if (!isObject(frame)) return undefined;
  const { type, id } = frame;
  if (type === "log") {
    return { type, level: LEVELS.find((level) => level === frame.level) ?? "info", message: text(frame.message) ?? "" };
  }
  if (type === "progress") {
    return { type, progress: number(frame.progress) ?? 0, total: number(frame.total), message: text(frame.message) };
  }
  if (type === "output") {
    if (typeof frame.text !== "string" || frame.text.length > OUTPUT_FRAME_CHARS) return undefined;
    return { type, text: frame.text, stream: frame.stream === "stderr" ? "stderr" : "stdout" };
  }
  if (type === "service") {
    const { service, input } = frame;
    if (typeof id !== "number" || !isObject(input) || nestsDeeperThan(input, LIMITS.resultDepth)) return undefined;
    return { type, id, service: text(service) as Service["service"], input };
  }
  if (type !== "done") return undefined;
  const result = resultOf(frame.result);
  if (!result || (frame.staged !== undefined && !isStaged(frame.staged))) return undefined;
  return { type, result, staged: frame.staged, spent: frame.spent === true };
}

export function resultOf(value: unknown): CallResult | undefined {
  if (!isObject(value)) return undefined;
  const invalid = (error: string): CallResult => ({ success: false, error, code: "INVALID_OUTPUT" });
  if (value.success !== true) {
    return {
      success: false,
      error: text(value.error) ?? "The tool failed.",
      code: isErrorCode(value.code) ? value.code : "FAILED",
    };
  }
  const { data = null, content, notice } = value;
  if (nestsDeeperThan(data, LIMITS.resultDepth)) {
    return invalid(`The tool's result nests more than ${LIMITS.resultDepth} deep.`);
  }
  const items = Array.isArray(content) ? content.map(contentOf) : undefined;
  if (content !== undefined && !items?.every(Boolean)) {
    return invalid(
      "The tool's content must be a list of text, image, audio or resource items, with binary data in base64.",
    );
  }
  return {
    success: true,
    data,
    ...items?.length && { content: items as Content[] },
    ...typeof notice === "string" && { notice: text(notice) },
  };
}

export function contentOf(item: unknown): Content | undefined {
  if (!isObject(item)) return undefined;
  const { type, data, mimeType, resource } = item;
  if (type === "text" && typeof item.text === "string") return { type, text: item.text };
  if ((type === "image" || type === "audio") && isBase64(data) && typeof mimeType === "string") {
    return { type, data, mimeType };
  }
  if (type === "resource_link" && typeof item.uri === "string") {
    const words = ["description", "mimeType"].flatMap((key) =>
      typeof item[key] === "string" ? [[key, text(item[key])]] : []
    );
    return { type, uri: item.uri, name: text(item.name) ?? item.uri, ...Object.fromEntries(words) };
  }
  if (type !== "resource" || !isObject(resource) || typeof resource.uri !== "string") return undefined;
  const about = { uri: resource.uri, ...typeof resource.mimeType === "string" && { mimeType: resource.mimeType } };
  if (typeof resource.text === "string") return { type, resource: { ...about, text: resource.text } };
  return isBase64(resource.blob) ? { type, resource: { ...about, blob: resource.blob } } : undefined;
}

function isStaged(value: unknown): value is Staged {
  return isObject(value) && Array.isArray(value.changes) && value.changes.every(isObject) &&
    Array.isArray(value.bases) &&
    value.bases.every((base) => isStringList(base) && base.length === 2);
}

function isBase64(value: unknown): value is string {
  return typeof value === "string" && value.length % 4 === 0 && !/[^A-Za-z0-9+/=]/.test(value);
}

function text(value: unknown): string | undefined {
  if (typeof value !== "string") return undefined;
  return value.length > MAX_MESSAGE_LENGTH ? `${value.slice(0, MAX_MESSAGE_LENGTH)} [cut]` : value;
}

function number(value: unknown): number | undefined {
  return Number.isFinite(value) ? value as number : undefined;
}
