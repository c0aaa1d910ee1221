import { untilAborted } from "../../shared/until_aborted.ts";
import type { Answer, ApprovalRequest, Choice, Confirm } from "../caller.ts";
import { VIEW } from "./request.ts";
import { type RequestFacts, requestTexts } from "./request_text.ts";

interface Prompt {
  facts: RequestFacts;
  /** There if the diff in `facts` was cut. */
  wholeDiff?: () => string;
  choices: Choice[];
  signal: AbortSignal;
}

/** Gives one of `choices`, or "no". If the prompt is cut, the person can have it shown whole and is then asked again. */
export async function askPerson(confirm: Confirm, { facts, wholeDiff, choices, signal }: Prompt): Promise<Answer> {
  const put = async (facts: RequestFacts, texts: Pick<ApprovalRequest, "text" | "wholeText">, offered: Choice[]) => {
    // Copies, so that `confirm` can change neither the call nor what is on offer.
    const request = { ...structuredClone(facts), ...texts, choices: structuredClone(offered), signal };
    const said = await untilAborted(Promise.try(confirm, request), signal);
    return said === true ? "yes" : offered.find(({ answer }) => answer === said)?.answer ?? "no";
  };
  const texts = requestTexts(facts, wholeDiff);
  const answer = await put(facts, texts, texts.wholeText ? [...choices, VIEW] : choices);
  if (answer !== "view") return answer;
  const whole = { ...facts, diff: wholeDiff?.() ?? facts.diff };
  const { text, wholeText } = requestTexts(whole);
  return await put(whole, { text: wholeText?.() ?? text }, choices);
}
