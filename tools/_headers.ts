import { eachLine, excerpt } from "./_line_blocks.ts";

/** A `---` that nothing closes within this many lines is a rule, not the start of front matter. */
const FRONT_MATTER_LINES = 1_000;

export interface Header {
  line: number;
  level: number;
  text: string;
}

/** Visits the Markdown headers of a text, in both styles, but for those in front matter or a code fence. */
export async function eachHeader(pieces: AsyncIterable<string>, visit: (header: Header) => void): Promise<void> {
  const read = headerReader(visit);
  let opening: string[] | undefined;
  const replayOpening = () => {
    opening?.forEach((text, index) => read(text, index + 1));
    opening = undefined;
  };
  await eachLine(pieces, (text, line) => {
    if (line === 1 && text.trimEnd() === "---") opening = [text];
    else if (!opening) read(text, line);
    else if (/^(---|\.\.\.)\s*$/.test(text)) opening = undefined;
    else if (opening.push(excerpt(text)) > FRONT_MATTER_LINES) replayOpening();
  });
  replayOpening();
}

function headerReader(visit: (header: Header) => void): (text: string, line: number) => void {
  let fence = "";
  let paragraph: { line: number; text: string } | undefined;
  let inOtherBlock = false;
  return (whole, line) => {
    const text = excerpt(whole).trimEnd();
    const above = paragraph;
    paragraph = undefined;
    if (fence) {
      if (/^\s*(`+|~+)$/.test(text) && text.trimStart().startsWith(fence)) fence = "";
      return;
    }
    fence = /^(?: {0,3}| *(?:[-*+]|\d+[.)]) +)(`{3,}(?!.*`)|~{3,})/.exec(text)?.[1] ?? "";
    const [, marks, title = ""] = /^ {0,3}(#{1,6})(?:[ \t](.*))?$/.exec(text) ?? [];
    if (marks) visit({ line, level: marks.length, text: title.replace(/(^|\s)#+$/, "").trim() });
    if (marks || fence || text === "") inOtherBlock = false;
    else if (/^ {0,3}(=+|-+)$/.test(text)) {
      if (above) visit({ line: above.line, level: text.endsWith("=") ? 1 : 2, text: above.text });
    } else if (/^\s*([>|<]|([-*+]|\d+[.)])\s)/.test(text) || (!above && /^( {4}|\t)/.test(text))) inOtherBlock = true;
    else if (!inOtherBlock) {
      paragraph = { line: above?.line ?? line, text: excerpt(`${above?.text ?? ""} ${text.trim()}`.trim()) };
    }
  };
}
