// A workbook as one table for each sheet, with the row numbers and column letters by which people refer to its cells.
import { format, isDateFormat } from "npm:numfmt@4.1.5";
import { type Archive, child, descendants, tableRow, targetOf, type XmlElement } from "./archive.ts";
import type { OfficeDocument } from "./document.ts";

const MOST_COLUMNS = 16_384;
/** How many days later than usual a workbook from an old Mac starts to count. */
const DAYS_TO_1904 = 1462;

/** The formats that a workbook names by number alone, as far as they change what a number means. */
function builtInFormat(id: number): string {
  if (id === 9 || id === 10) return "0%";
  if (id === 46) return "[h]:mm:ss";
  if (id === 22) return "yyyy-mm-dd hh:mm";
  if ([18, 19, 20, 21, 32, 33, 45, 47].includes(id)) return "hh:mm";
  return (id >= 14 && id <= 17) || (id >= 27 && id <= 36) || (id >= 50 && id <= 58) ? "yyyy-mm-dd" : "General";
}

export async function read(archive: Archive, main: string): Promise<OfficeDocument> {
  const parts = await archive.relationships(main);
  const workbook = await Array.fromAsync(archive.elements(main, "sheet", "workbookPr"));
  const sheets = workbook.filter(({ name }) => name === "sheet");
  const is1904 = workbook.some(({ attributes }) => ["1", "true"].includes(attributes.date1904 ?? ""));
  const styles = await numberStyles(archive, targetOf(parts, "styles"), is1904 ? DAYS_TO_1904 : 0);
  const strings = await Array.fromAsync(archive.elements(targetOf(parts, "sharedStrings"), "si"), stringOf);

  function cellOf(cell: XmlElement): string {
    const { t: type = "n", s: style = 0 } = cell.attributes;
    const value = child(cell, "v")?.text ?? "";
    if (type === "inlineStr") return stringOf(cell);
    if (value === "") {
      // A program that writes a workbook often leaves its formulas for Excel to work out.
      const formula = child(cell, "f")?.text;
      return formula && type !== "str" ? `=${formula}` : "";
    }
    if (type === "s") return strings[Number(value)] ?? "";
    if (type === "b") return value === "0" ? "FALSE" : "TRUE";
    return type === "n" ? (styles[Number(style)] ?? plain)(Number(value)) : value;
  }

  async function* text(number: number) {
    const { name, state = "visible", "r:id": id } = sheets[number - 1].attributes;
    yield `--- Sheet ${number}: ${name}${state === "visible" ? "" : " (hidden)"} ---\n`;
    let [line, width] = [0, 0];
    for await (const row of archive.elements(parts.get(id)?.target, "row")) {
      line = Number(row.attributes.r ?? line + 1);
      const cells: string[] = [];
      let column = -1;
      for (const cell of row.children) {
        column = cell.attributes.r ? columnOf(cell.attributes.r) : column + 1;
        if (!(column < MOST_COLUMNS)) throw new Error(`row ${line} has more than ${MOST_COLUMNS} columns`);
        const value = cellOf(cell);
        if (value !== "") cells[column] = value;
      }
      if (cells.length === 0) continue;
      // The width is not known ahead, so the letters are given again when a row is wider than all before it.
      if (cells.length > width) yield tableRow(["", ...Array.from(cells, (_, index) => lettersOf(index))]);
      width = Math.max(width, cells.length);
      yield tableRow([String(line), ...Array.from(cells, (value) => value ?? "")]);
    }
  }
  return { format: "xlsx", pages: sheets.length, text };
}

/** For each cell style, how its numbers are written. */
async function numberStyles(archive: Archive, part: string | undefined, days: number) {
  const elements = await Array.fromAsync(archive.elements(part, "numFmts", "cellXfs"));
  const listed = (name: string) => elements.find((one) => one.name === name)?.children ?? [];
  const codes = new Map(listed("numFmts").map(({ attributes }) => [attributes.numFmtId, attributes.formatCode]));
  return listed("cellXfs").map(({ attributes: { numFmtId } }) =>
    styleOf(codes.get(numFmtId) ?? builtInFormat(Number(numFmtId)), days)
  );
}

/** A number keeps all its digits, and a date is in ISO 8601, since "01/02/24" means two things. */
function styleOf(code: string, days: number): (value: number) => string {
  if (/^00+$/.test(code)) return (value) => Number.isInteger(value) ? format(code, value) : plain(value);
  const signs = code.replace(/"[^"]*"|\\.|\[(?![hms]+\])[^\]]*\]/gi, "");
  if (signs.includes("%")) return (value) => `${plain(value * 100)}%`;
  if (!isDate(code)) return plain;
  if (signs.includes("[")) return (value) => format("[h]:mm:ss", value);
  const hasDay = /[yd]|mmm/i.test(signs);
  return (value) => {
    if (!hasDay && value < 1) return format("hh:mm:ss", value);
    return format(Number.isInteger(value) ? "yyyy-mm-dd" : "yyyy-mm-dd hh:mm:ss", value + days);
  };
}

/** The library throws at a format that it does not know, which is no reason to refuse the workbook. */
function isDate(code: string): boolean {
  try {
    return isDateFormat(code);
  } catch {
    return false;
  }
}

/** Spreadsheets show 15 digits, which hides the error of binary fractions. */
function plain(value: number): string {
  return String(Number.isInteger(value) ? value : Number(value.toPrecision(15)));
}

/** `rPh` is the reading of a Japanese word, which is not shown. A control character is stored as `_x000D_`. */
function stringOf(element: XmlElement): string {
  const text = descendants(element, "t", "rPh").map((one) => one.name === "t" ? one.text : "").join("");
  return text.replace(/_x([\dA-F]{4})_/g, (_, code) => String.fromCharCode(parseInt(code, 16)));
}

function columnOf(reference: string): number {
  return [...reference.replace(/\d+$/, "")].reduce((sum, letter) => sum * 26 + parseInt(letter, 36) - 9, 0) - 1;
}

function lettersOf(column: number): string {
  return (column < 26 ? "" : lettersOf(Math.floor(column / 26) - 1)) + String.fromCharCode(65 + column % 26);
}
