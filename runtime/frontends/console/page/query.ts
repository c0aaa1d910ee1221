// Loading what a view shows, and keeping it fresh.
import { useEffect, useState } from "preact/hooks";
import type { Topic } from "../api.ts";
import { hasCode, type ReplyOf, request, type RequestOf, type Route } from "./client.ts";
import { onChanged } from "./connection.ts";

export interface Query<Data> {
  data?: Data;
  error?: Error;
  /** Names the request that `data` or `error` answers. */
  key?: string;
  /** The answer to the latest request has not come yet. */
  loading: boolean;
  reload(): void;
}

interface Options {
  /** It loads again whenever the server says that this has changed. */
  topic?: Topic;
  /** The data for the earlier values stays until that for the new ones has come. */
  keep?: boolean;
}

export function useQuery<R extends Route>(route: R, values: RequestOf<R>, options: Options = {}): Query<ReplyOf<R>> {
  const [round, setRound] = useState(0);
  const [state, setState] = useState<Pick<Query<ReplyOf<R>>, "data" | "error" | "key">>({});
  const key = JSON.stringify([route, values, round]);
  useEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;
    let running = false;
    let outdated = true;
    let unanswered = false;
    // One request at a time, and none for a tab that nobody sees, so that a busy log cannot pile them up.
    const load = async (isFirst = false) => {
      if (running || !outdated || (document.hidden && !isFirst)) return;
      [running, outdated] = [true, false];
      const outcome = await request(route, values, signal).then((data) => ({ data }), (error: Error) => ({ error }));
      if (signal.aborted) return;
      unanswered = "error" in outcome && hasCode(outcome.error, "UNREACHABLE");
      // What is shown stays while the console is away.
      setState((old) => unanswered && old.key === key ? old : { ...outcome, key });
      running = false;
      load();
    };
    const stop = onChanged((topic) => {
      outdated ||= options.topic ? !topic || topic === options.topic : unanswered;
      load();
    });
    document.addEventListener("visibilitychange", () => load(), { signal });
    load(true);
    return () => {
      stop();
      controller.abort();
    };
  }, [key]);
  const loading = state.key !== key;
  return { ...loading && !options.keep ? {} : state, loading, reload: () => setRound(round + 1) };
}

export interface Pages {
  /** The cursor of the page that is shown. The first page has none. */
  before?: string;
  older(cursor: string): void;
  newer(): void;
}

/** The place in a paged list. It goes back to the first page when `listKey` changes. */
export function usePages(listKey: string): Pages {
  const [state, setState] = useState({ listKey, cursors: [] as string[] });
  useEffect(() => setState({ listKey, cursors: [] }), [listKey]);
  const cursors = state.listKey === listKey ? state.cursors : [];
  return {
    before: cursors.at(-1),
    older: (cursor) => setState({ listKey, cursors: [...cursors, cursor] }),
    newer: () => setState({ listKey, cursors: cursors.slice(0, -1) }),
  };
}
