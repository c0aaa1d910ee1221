import { isScalar, isSeq, type ParsedNode } from "npm:yaml@2.9.1";
import { ToolError } from "../../core/result.ts";
import { type Span, type Splice, splice } from "../text/splice.ts";
import { checked, inlineYaml, insertion, propertySpan, removal, setProperties, spanOf } from "./edit_properties.ts";
import { type FrontMatter, validFrontMatter } from "./front_matter.ts";
import { leadingCount, lineEnd, lineStart, newlineOf, nextLine } from "./lines.ts";
import { contentOf, isTagsProperty, parseNote, propertiesOf, propertyName, type Tag, tagsInProperty } from "./parse.ts";
import { foldTag, isWithinTag, renamedTag, tagName } from "./tag_name.ts";

/** Each removal copies the note. */
const MOST_PROPERTY_REMOVALS = 1_000;

/**
 * `text` without the tags in `remove`, wherever they are, and with those of `add` that it lacks in its `tags` property.
 * Tags nested in a removed one stay. `path` names the note in errors.
 */
export function editTags(
  text: string,
  { add = [], remove = [] }: { add?: string[]; remove?: string[] },
  path = "note",
) {
  validFrontMatter(text, path);
  const unwanted = new Set(remove.map((given) => foldTag(tagName(given))));
  const found = parseNote(text).tags.filter(({ name }) => unwanted.has(foldTag(name)));
  // The body comes first, so that the offsets in the front matter stay true.
  text = withoutBodyTags(text, found.filter(({ inProperties }) => !inProperties));
  text = withoutPropertyTags(text, found.filter(({ inProperties }) => inProperties), path);
  const present = new Set(parseNote(text).tags.map(({ name }) => foldTag(name)));
  for (const name of add.map(tagName)) {
    if (!present.has(foldTag(name))) text = withTag(text, name, path);
    present.add(foldTag(name));
  }
  return text;
}

/** `text` with the tag `from`, and those nested in it, under the name `to`. `count` is how many were changed. */
export function renameTag(text: string, from: string, to: string, path = "note"): { text: string; count: number } {
  [from, to] = [tagName(from), tagName(to)];
  const frontMatter = validFrontMatter(text, path);
  const edits: Splice[] = [];
  const renamed = new Set<string>();
  for (const tag of parseNote(text).tags) {
    const name = renamedTag(tag.name, from, to);
    if (!isWithinTag(tag.name, from) || name === tag.name) continue;
    // Unquoted, a name such as `null` or `1e3` would be read as something else.
    const isBare = tag.inProperties && isPlainScalar(text, frontMatter, tag);
    edits.push({ start: tag.end - tag.name.length, end: tag.end, text: isBare ? inlineYaml(name) : name });
    if (tag.inProperties) renamed.add(foldTag(name));
  }
  text = splice(text, edits);
  // A rename onto a tag that is already listed must not list it twice.
  const listed = renamed.size > 0 ? parseNote(text).tags.filter(({ inProperties }) => inProperties) : [];
  const seen = new Set<string>();
  const repeats = listed.filter(({ name }) => seen.size === seen.add(foldTag(name)).size && renamed.has(foldTag(name)));
  return { text: withoutPropertyTags(text, repeats, path), count: edits.length };
}

/** The property that holds a tag, and the scalar in it. */
function placeOf(text: string, frontMatter: FrontMatter, tag: Tag) {
  const base = frontMatter.yaml!.start;
  const properties = propertiesOf(frontMatter);
  const property = properties[leadingCount(properties, ({ key }) => base + key.range[0] < tag.start) - 1];
  const list = isSeq(property.value) ? property.value : undefined;
  const items = (list?.items ?? [property.value]) as ParsedNode[];
  const scalar = items[leadingCount(items, ({ range }) => base + range[0] <= tag.start) - 1];
  return { tag, property, list, span: spanOf(scalar, text, base) };
}

function isPlainScalar(text: string, frontMatter: FrontMatter, tag: Tag): boolean {
  const { start, end } = placeOf(text, frontMatter, tag).span;
  return start === tag.start && end === tag.end;
}

function withoutPropertyTags(text: string, tags: Tag[], path: string): string {
  if (tags.length === 0) return text;
  if (tags.length > MOST_PROPERTY_REMOVALS) {
    const problem = `at most ${MOST_PROPERTY_REMOVALS} tags are removed from front matter at once`;
    throw new ToolError(`${path}: ${problem}. Use set_properties.`, "LIMIT");
  }
  const original = validFrontMatter(text, path);
  const places = tags.toReversed().map((tag) => placeOf(text, original, tag));
  for (const [property, inProperty] of Map.groupBy(places, ({ property }) => property)) {
    let edited = text;
    for (const { tag, list, span } of inProperty) {
      const scalar = { start: span.start, end: span.end - (text.length - edited.length) };
      edited = splice(edited, [list ? removal(edited, span, list.flow) : wordRemoval(edited, tag, scalar)]);
    }
    text = checked(edited, validFrontMatter(text, path), propertyName(property), () => true, path);
  }
  return text;
}

/** Takes a tag out of a string of them, with the comma or space on one side. */
function wordRemoval(text: string, { start, end }: Span, scalar: Span): Splice {
  const after = /^[\s,]*/.exec(text.slice(end, scalar.end))![0].length;
  if (after > 0) return { start, end: end + after, text: "" };
  let before = 0;
  while (start - before > scalar.start && /[\s,]/.test(text[start - before - 1])) before++;
  const isAll = start === scalar.start && text[start - 1] === " ";
  return { start: start - (isAll ? 1 : before), end, text: "" };
}

/** Each tag takes a space along, or its line if nothing else is left there. `tags` are in the order of the text. */
function withoutBodyTags(text: string, tags: Tag[]): string {
  const lines = Map.groupBy(tags, ({ line }) => line).values();
  return splice(text, Array.from(lines, (inLine) => lineWithout(text, inLine)));
}

/** The edit that takes `tags` out of their line. It works from the end, since what is left after a tag decides. */
function lineWithout(text: string, tags: Span[]): Splice {
  const line = { start: lineStart(text, tags[0].start), end: lineEnd(text, tags[0].end) };
  const textStart = line.start + text.slice(line.start, line.end).search(/\S/);
  // What stays after `keptFrom`, last piece first. No piece is empty.
  const kept: string[] = [];
  let keptFrom = line.end;
  let isRestBlank = true;
  for (const { start, end } of tags.toReversed()) {
    const after = text.slice(end, keptFrom);
    if (after !== "") kept.push(after);
    isRestBlank &&= after.trim() === "";
    if (start === textStart && isRestBlank) return { start: line.start, end: nextLine(text, line.end), text: "" };
    keptFrom = start;
    if (kept.at(-1)?.startsWith(" ")) {
      const rest = kept.pop()!.slice(1);
      if (rest !== "") kept.push(rest);
    } else if (followsWordAndSpaces(text, start)) keptFrom--;
  }
  return { start: keptFrom, end: line.end, text: kept.reverse().join("") };
}

function followsWordAndSpaces(text: string, offset: number): boolean {
  let at = offset;
  while (text[at - 1] === " ") at--;
  return at < offset && at > 0 && /\S/.test(text[at - 1]);
}

function withTag(text: string, name: string, path: string): string {
  const frontMatter = validFrontMatter(text, path);
  const candidates = propertiesOf(frontMatter).filter(isTagsProperty);
  const property = candidates.find((each) => propertyName(each).length === "tags".length) ?? candidates[0];
  if (!property) return setProperties(text, { set: { tags: [name] } }, path);
  const [key, { value }, base] = [propertyName(property), property, frontMatter.yaml!.start];
  const old = frontMatter.properties[key] ?? "";
  let edit: Splice;
  if (isSeq(value) && value.items.length > 0) {
    const last = spanOf(value.items.at(-1) as ParsedNode, text, base);
    const first = spanOf(value, text, base).start;
    // Front matter that is JSON stays JSON.
    const item = text[last.start] === '"' ? JSON.stringify(name) : inlineYaml(name);
    edit = value.flow ? insertion(last.end, `, ${item}`) : insertion(
      lineEnd(text, propertySpan(property, text, base).end),
      `${newlineOf(text)}${text.slice(lineStart(text, first), first)}- ${item}`,
    );
  } else if (isScalar(value) && typeof old === "string" && tagsInProperty(property, text, base).length > 0) {
    const { start, end } = contentOf(value, text, base);
    const separator = !old.includes(",") && /\S\s+\S/.test(old) ? " " : ", ";
    edit = insertion(start + text.slice(start, end).trimEnd().length, separator + name);
  } else return setProperties(text, { set: { [key]: [old === "" ? [] : old, name].flat() } }, path);
  return checked(splice(text, [edit]), frontMatter, key, () => true, path);
}
