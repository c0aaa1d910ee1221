/** How many of `items` pass `test`, by binary search. Those that pass must come before those that do not. */
export function leadingCount<T>(items: readonly T[], test: (item: T) => boolean): number {
  let low = 0, high = items.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (test(items[middle])) low = middle + 1;
    else high = middle;
  }
  return low;
}
