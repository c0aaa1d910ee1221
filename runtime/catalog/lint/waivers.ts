import { didYouMean } from "../../core/wording.ts";
import { type Fault, RULES } from "./finding.ts";

const WAIVER = /(?:^|\s)(?:\/\/|#) ?toolcrib-lint-ignore\b[ \t]*(\w*)[ \t:-]*(.*)/;

/** A waiver covers its whole file, as most findings have no line. One without a reason waives nothing. */
export function withoutWaived(faults: Fault[], source: string): Fault[] {
  const waived = new Set<string>();
  const invalid: Fault[] = [];
  source.split("\n").forEach((text, index) => {
    const [found, rule, reason] = WAIVER.exec(text) ?? [];
    if (found === undefined) return;
    const refuse = (message: string) => invalid.push({ rule: "invalid_waiver", line: index + 1, message });
    if (!RULES.some((known) => known === rule)) refuse(`There is no rule "${rule}".${didYouMean(rule, [...RULES])}`);
    else if (!reason?.trim()) refuse(`Give a reason: "toolcrib-lint-ignore ${rule}: why it does not apply".`);
    else waived.add(rule);
  });
  return [...faults.filter(({ rule }) => !waived.has(rule)), ...invalid];
}
