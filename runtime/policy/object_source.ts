import { keyPath, nameOf, refuse, sizeGuard, type Source } from "./source.ts";

/** Reads a policy that a library user gives as an object. A property that is `undefined` counts as absent. */
export function objectSource(policy: unknown): Source {
  const count = sizeGuard();

  function convert(value: unknown, path: string, depth: number): Source {
    const at = { path };
    count(at, depth, typeof value === "string" ? value.length : 0);
    if (value === null) return { kind: "empty", at };
    if (typeof value === "string" || typeof value === "number" || typeof value === "boolean") {
      return { kind: "scalar", at, value, text: String(value) };
    }
    if (Array.isArray(value)) {
      return { kind: "list", at, items: Array.from(value, (item, i) => convert(item, `${path}[${i}]`, depth + 1)) };
    }
    // A Map or a class instance would otherwise read as an empty section.
    if (typeof value !== "object" || ![Object.prototype, null].includes(Object.getPrototypeOf(value))) {
      refuse(at, `${nameOf(at)} is not JSON data. Use plain objects, arrays, strings, numbers and booleans.`);
    }
    const entries = Object.entries(value).filter(([, item]) => item !== undefined).map(([key, item]) => {
      const keyAt = { path: keyPath(path, key) };
      count(keyAt, depth, key.length);
      return { key, at: keyAt, value: convert(item, keyAt.path, depth + 1) };
    });
    return { kind: "map", at, entries };
  }

  return convert(policy, "", 0);
}
