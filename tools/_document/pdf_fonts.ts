import { create } from "npm:fontkit@3.0.0";

// Importing something of the package is what has it fetched, and made readable.
import "npm:dejavu-fonts-ttf@2.37.3/package.json" with { type: "json" };
import type { Span } from "./blocks.ts";

const PLAIN = "DejaVuSans";
/** Joiners, variation selectors and soft hyphens have no shape to miss. */
const INVISIBLE = /\p{Default_Ignorable_Code_Point}/u;

interface Face {
  bytes: Uint8Array;
  font: { hasGlyphForCodePoint(codePoint: number): boolean };
}

const faces = new Map<string, Face>();

export function face(name: string): Face {
  let found = faces.get(name);
  if (!found) {
    const bytes = Deno.readFileSync(new URL(import.meta.resolve(`npm:dejavu-fonts-ttf@2.37.3/ttf/${name}.ttf`)));
    faces.set(name, found = { bytes, font: create(bytes) });
  }
  return found;
}

/** Splits a span by the face that can draw it. What none can is added to `missing`, and drawn as U+FFFD. */
export function runsOf(span: Span, missing: Set<string>): { name: string; text: string }[] {
  const style = `${span.bold ? "Bold" : ""}${span.italic ? "Oblique" : ""}`;
  const choices = [`${PLAIN}${span.code ? "Mono" : ""}${style && `-${style}`}`, PLAIN];
  const runs: { name: string; text: string }[] = [];
  for (const character of span.text) {
    if (character === "\n" || INVISIBLE.test(character)) continue;
    const able = choices.find((name) => face(name).font.hasGlyphForCodePoint(character.codePointAt(0)!));
    if (!able) missing.add(character);
    const [name, text] = able ? [able, character] : [PLAIN, "\uFFFD"];
    const last = runs.at(-1);
    if (last?.name === name) last.text += text;
    else runs.push({ name, text });
  }
  return runs;
}
