import { codeOnly } from "../../catalog/lint/code_only.ts";

const FENCED = /^```\w*(\r?\n[^]*)\n```$/;
const EXPORT = /^[ \t]*export\s/m;
const HEAD_PART = /\s+|\/\/.*|\/\*[^]*?\*\/|(import\b(?!\s*[(.])[^"';]*["'][^"'\n]*["'](?:\s*with\s*\{[^}]*\})?;?)/gy;

/** Models end a script with `return`, which a module cannot. The wrapper adds no line, so that errors give the right one. */
export function asModule(given: string): string {
  const code = FENCED.exec(given.trim())?.[1] ?? given;
  if (isModule(code)) return code;
  const last = [...code.slice(0, 10_000).matchAll(HEAD_PART)].findLast(([, isImport]) => isImport);
  const end = last ? last.index + last[0].length : 0;
  return `${code.slice(0, end)};export default async function () {${code.slice(end)}\n}`;
}

/** A script that writes a source file has `export` in its text, and is no module for that. */
function isModule(code: string): boolean {
  return EXPORT.test(code) && EXPORT.test(codeOnly(code));
}
