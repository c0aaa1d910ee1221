/** @jsxImportSource preact */
import type { VNode } from "preact";

const PATHS = {
  waiting: "M3 13l3-8h12l3 8v6H3zM3 13h5l1.5 3h5l1.5-3h5",
  activity: "M3 12h4l3-7 4 14 3-7h4",
  changes: "M4 5v5h5M4.5 10A8 8 0 1 1 4.5 15M12 8v4.5l3 2",
  tools: "M9 8V5h6v3M3 8h18v11H3zM3 13h18M12 11.5v3.5",
  permissions: "M12 3l8 3v6c0 4.5-3.5 7.5-8 9-4.5-1.5-8-4.5-8-9V6zM9 12l2 2 4-4",
  bell: "M6 16v-5a6 6 0 0 1 12 0v5l2 2H4zM10 21h4",
  key: "M11 13l9-9M16 8l3 3M12 16a4 4 0 1 1-8 0 4 4 0 0 1 8 0",
  unplugged: "M9 3v5M15 3v5M6 8h12v3a6 6 0 0 1-12 0zM12 17v4",
  search: "M17 10.5a6.5 6.5 0 1 1-13 0 6.5 6.5 0 0 1 13 0M15.5 15.5L20 20",
  chevron: "M9 6l6 6-6 6",
  close: "M6 6l12 12M18 6L6 18",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): VNode {
  return (
    <svg class={`icon icon-${name}`} viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
