/** A tool with no code, as the host has checked it and its process carries it out. */
export type Template = ShellTemplate | HttpTemplate;

export interface ShellTemplate {
  kind: "shell";
  /** Each placeholder has become a reference to the variable that `variableOf` names. */
  script: string;
  params: string[];
  /** The parameters whose type is `path`. */
  paths: string[];
  checks: ValueCheck[];
  timeoutMs: number;
}

/** Some values of `param` would be more than data to `program`, so each call's value is checked against `rule`. */
export interface ValueCheck {
  param: string;
  program: string;
  rule: "noDash" | "noDashInName" | "noEchoOption" | "notEmpty" | "plainNumber" | "noAssignment" | "noPerlOpen";
}

export interface HttpTemplate {
  kind: "http";
  method: string;
  url: string;
  headers: Record<string, string>;
  /** Text, or JSON data whose strings hold placeholders. */
  body?: unknown;
  params: string[];
}

/** `{param}`, or `${VARIABLE}` for a secret. */
export const PLACEHOLDER = /(\$?)\{([\p{L}_][\p{L}\p{N}_-]*)\}/gu;

export function variableOf(index: number): string {
  return `toolcrib_${index}`;
}
