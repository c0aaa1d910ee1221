/** @jsxImportSource preact */
// The files of a change. Each one's diff is fetched when it is unfolded.
import { signal } from "@preact/signals";
import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { printableLine } from "../../../../core/printable.ts";
import type { FileChange, Patch, PreviewFile } from "../../api.ts";
import { Icon } from "../components/icon.tsx";
import { Loaded, SearchBox, Select } from "../components/parts.tsx";
import { Text, visible } from "../components/text.tsx";
import { amount, number } from "../format.ts";
import { sideBySide } from "../preferences.ts";
import type { Query } from "../query.ts";
import { PatchView } from "./patch.tsx";

const FILES_AT_A_TIME = 100;
/** The first few diffs start unfolded, unless they are large. */
const UNFOLDED = { files: 8, lines: 400 };
const ACTIONS = { create: "created", change: "changed", delete: "deleted", move: "moved", other: "other" };

const wideWindow = matchMedia("(min-width: 761px)");
const hasRoomForSides = signal(wideWindow.matches);
wideWindow.addEventListener("change", () => hasRoomForSides.value = wideWindow.matches);

interface Props {
  title: string;
  files: FileChange[];
  /** A hook that loads a file's patch. */
  usePatch(index: number): Query<Patch>;
}

export function Files({ title, files, usePatch }: Props): VNode {
  const [search, setSearch] = useState("");
  const [action, setAction] = useState("");
  const [room, setRoom] = useState(FILES_AT_A_TIME);
  const counts = useMemo(() => [...Map.groupBy(files, (file) => file.action)], [files])
    .map(([name, group]) => [name, `${number(group.length)} ${ACTIONS[name]}`]);
  const unfolded = useMemo(() => {
    const small = files.filter((file) => startsUnfolded(file, files.length === 1));
    return new Set(small.slice(0, UNFOLDED.files));
  }, [files]);
  const wanted = search.normalize().toLowerCase();
  const matches = files.filter((file) =>
    (!action || file.action === action) && file.summary.normalize().toLowerCase().includes(wanted)
  );
  return (
    <div class="files">
      <div class="files-bar">
        <h3>{title}</h3>
        <span class="muted">{files.length > 1 && counts.map(([, words]) => words).join(", ")}</span>
        {hasRoomForSides.value && files.some((file) => file.hasPatch) && <LayoutSwitch />}
      </div>
      {files.length > UNFOLDED.files && (
        <div class="filters">
          <SearchBox label="Find a file" value={search} onChange={setSearch} />
          <Select label="Kind of change" value={action} onChange={setAction} options={[["", "All kinds"], ...counts]} />
        </div>
      )}
      {matches.slice(0, room).map((file) => (
        <File key={file.index} file={file} usePatch={usePatch} startsOpen={unfolded.has(file)} />
      ))}
      {matches.length === 0 && <p class="muted">{files.length === 0 ? "No file." : "No file matches."}</p>}
      {matches.length > room && (
        <button type="button" class="more" onClick={() => setRoom(room + 5 * FILES_AT_A_TIME)}>
          {amount(matches.length - room, "more file")}. Show more
        </button>
      )}
    </div>
  );
}

/** The files of a dry run, which has brought their patches along. */
export function Preview({ title, files }: { title: string; files: PreviewFile[] }): VNode {
  return (
    <Files title={title} files={files} usePatch={(index) => ({ data: files[index], loading: false, reload() {} })} />
  );
}

/** The text of a deleted file would only push the other files out of sight. */
function startsUnfolded({ hasPatch, action, added = 0, removed = 0 }: FileChange, isAlone: boolean): boolean {
  return hasPatch && added + removed <= UNFOLDED.lines && (action !== "delete" || isAlone);
}

function LayoutSwitch(): VNode {
  return (
    <span class="segments" role="group" aria-label="Layout of the diff">
      <button type="button" aria-pressed={!sideBySide.value} onClick={() => sideBySide.value = false}>Unified</button>
      <button type="button" aria-pressed={sideBySide.value} onClick={() => sideBySide.value = true}>
        Side by side
      </button>
    </span>
  );
}

function File({ file, usePatch, startsOpen }: Pick<Props, "usePatch"> & { file: FileChange; startsOpen: boolean }) {
  const [isOpen, setOpen] = useState(startsOpen);
  const label = <Summary file={file} />;
  if (!file.hasPatch) {
    return (
      <div class="file">
        <div class="file-head">{label}</div>
      </div>
    );
  }
  // A new or emptied file has only one side.
  const split = sideBySide.value && hasRoomForSides.value && file.action === "change";
  return (
    <div class="file">
      <button type="button" class="file-head" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
        <Icon name="chevron" />
        {label}
      </button>
      {isOpen && <FilePatch usePatch={() => usePatch(file.index)} split={split} />}
    </div>
  );
}

/** The server's whole sentence, with the verb and the path set off. */
function Summary({ file: { summary, path, action } }: { file: FileChange }): VNode {
  const verb = summary.split(" ", 1)[0];
  const rest = summary.slice(verb.length);
  const written = printableLine(path);
  const at = rest.indexOf(written);
  const [before, name, after] = at < 0 ? ["", rest, ""] : [rest.slice(0, at), path, rest.slice(at + written.length)];
  return (
    <span class="file-summary">
      <span class={`verb ${action}`}>{visible(verb)}</span>
      {visible(before)}
      <bdi dir="ltr" class="path">{visible(name)}</bdi>
      {visible(after)}
    </span>
  );
}

function FilePatch({ usePatch, split }: { usePatch(): Query<Patch>; split: boolean }): VNode {
  return (
    <Loaded query={usePatch()}>
      {({ patch, note }) => (
        <>
          {(note || !patch) && (
            <p class="patch-note">
              <Text value={note ?? "There are no lines to show."} />
            </p>
          )}
          {patch && <PatchView patch={patch} split={split} />}
        </>
      )}
    </Loaded>
  );
}
