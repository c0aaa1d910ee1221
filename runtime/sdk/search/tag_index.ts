import type { DatabaseSync } from "node:sqlite";
import type { IndexDefinition } from "./note_index.ts";

export interface TagCount {
  tag: string;
  notes: number;
  direct: number;
}

/** Each parent's row repeats all the levels above it. The parents below this level are not listed. */
export const DEEPEST_PARENT = 50;

/** A row for each tag of a note and each tag above one, so that a note counts once under a parent of several. */
export const TAG_INDEX: IndexDefinition = {
  file: "tags.db",
  version: 3,
  tables:
    "CREATE TABLE tags (note INTEGER, key TEXT, name TEXT, direct INTEGER, PRIMARY KEY (note, key)) WITHOUT ROWID",
  writer(db) {
    const add = db.prepare(
      "INSERT INTO tags VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET direct = direct | excluded.direct",
    );
    const remove = db.prepare("DELETE FROM tags WHERE note = ?");
    return {
      add(id, { tags }) {
        for (const tag of new Set(tags)) {
          const parts = tag.split("/");
          for (let depth = 1; depth <= parts.length; depth++) {
            if (depth > DEEPEST_PARENT && depth < parts.length) continue;
            const name = parts.slice(0, depth).join("/");
            if (name) add.run(id, keyOf(name), name, Number(depth === parts.length));
          }
        }
      },
      remove: (id) => void remove.run(id),
    };
  },
};

/** Every tag, or `under` and those nested in it. By name, a tag comes just before those nested in it. */
export function countTags(db: DatabaseSync, sort: "name" | "count", under = ""): TagCount[] {
  const parent = keyOf(under.replace(/^#|\/$/g, ""));
  return db.prepare(
    `SELECT min(name) AS tag, count(*) AS notes, sum(direct) AS direct FROM tags WHERE instr(key || '/', ?) = 1
     GROUP BY key ORDER BY ${sort === "count" ? "notes DESC," : ""} replace(key, '/', ' ')`,
  ).all(parent && `${parent}/`).map((row) => ({
    tag: `${row.tag}`,
    notes: Number(row.notes),
    direct: Number(row.direct),
  }));
}

function keyOf(tag: string): string {
  return tag.normalize("NFC").toLowerCase();
}
