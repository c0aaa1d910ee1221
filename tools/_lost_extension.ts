/** A notice for a file that was sent to `Archive`, perhaps meant as a folder, and so got that name itself. */
export function lostExtension(type: string, from: string, to: string): string | undefined {
  const [old, now] = [from, to].map((path) => path.slice(path.lastIndexOf("/") + 1));
  if (type !== "file" || old.lastIndexOf(".") <= 0 || now.includes(".")) return;
  return `${JSON.stringify(to)} is now a file with no extension. If it was meant as a folder, call undo_change, ` +
    `and then give to as ${JSON.stringify(`${to}/${old}`)}.`;
}
