// What the processes that serve one person or one team share: approvals, parked calls and rate limits.
import { ToolError } from "../core/result.ts";

/**
 * Files in the state folder, or a Valkey server. Any method of either may reject with `StoreUnavailable`. What it was
 * to write may then have been written or not, but never twice.
 */
export interface Store extends AsyncDisposable {
  /** The folder, or the server's URL without its user and password. */
  readonly label: string;
  /** Whether processes on other machines may use it too. */
  readonly isShared: boolean;
  /**
   * The records of one kind, such as `parked/approved`. A server that restarts forgets them, so that its snapshot never
   * brings back one that was taken. With `lasting`, it keeps those that are known not to have been removed since.
   */
  records<T extends object>(name: string, version: number, options?: { lasting?: boolean }): Records<T>;
  /** Records that count only while their process runs, and by which other processes can send it messages. */
  presences<T extends object, Message extends object = never>(name: string, version: number): Presences<T, Message>;
  /** One call's place in the count of the last minute's calls that has this name. */
  ratePlace(name: string): RatePlace;
  /** A random key, in hex, that is made on first use and is the same for every process. */
  secret(name: string): Promise<string>;
  /** Names this process, for a record that is to end with it. */
  thisProcess(): Promise<ProcessId>;
  isRunning(process: ProcessId): Promise<boolean>;
  /** Rejects unless the store can be used now. */
  check(): Promise<void>;
}

export type WithId<T> = T & { id: string };

/** An id has only letters, digits, `_` and `-`. A record that is damaged or of another version counts as absent. */
export interface Records<T extends object> {
  get(id: string): Promise<WithId<T> | undefined>;
  /** In the order of their ids. */
  list(): Promise<WithId<T>[]>;
  put(id: string, record: T, options?: PutOptions): Promise<void>;
  /** Removes a record and gives it. Of several processes that take one record, only one gets it. */
  take(id: string): Promise<WithId<T> | undefined>;
  /**
   * Replaces a record if it is still as `get` or `list` gave it, and says whether it was. Its attachments and its time
   * to live stay. With no `next` it is removed.
   */
  replace(seen: WithId<T>, next?: T): Promise<boolean>;
  /** Gives nothing unless the record is still as it was seen. */
  attachment(seen: WithId<T>, kind: string): Promise<string | undefined>;
}

export interface PutOptions {
  /** The record is gone after this long. */
  ttlMs?: number;
  /** Large texts, by kind, that go with the record but that listing does not read. */
  attachments?: Record<string, string | undefined>;
}

export interface Presences<T extends object, Message extends object> {
  publish(record: T): Promise<Presence<T, Message>>;
  get(id: string): Promise<WithId<T> | undefined>;
  list(): Promise<WithId<T>[]>;
  /** Says whether the record was there. On a server, that of a killed process stays until its lease ends. */
  send(id: string, message: Message): Promise<boolean>;
}

/** A record that this process has published. Disposal takes it back, and never rejects. */
export interface Presence<T, Message> extends AsyncDisposable {
  id: string;
  update(record: T): Promise<void>;
  /** The messages that have come since the last time, oldest first. */
  receive(): Promise<Message[]>;
  /** Takes the record back and gives the last messages, so that none that `send` has accepted is missed. */
  close(): Promise<Message[]>;
}

export const RATE_WINDOW_MS = 60_000;

export interface RatePlace {
  /** Takes the place, or renews it. If `most` others are counted, it gives the milliseconds until there is room. */
  reserve(most: number): Promise<number | undefined>;
  release(): Promise<void>;
}

/** A process id means nothing on another machine, so a server goes by the lease. */
export interface ProcessId {
  pid: number;
  lease?: string;
}

export class StoreUnavailable extends ToolError {
  constructor(label: string, why: string) {
    super(`The store (${label}) is not available: ${why}. Nothing that needs it runs until it is. Try again later.`);
  }
}

export function isRecordId(id: string): boolean {
  return /^[\w-]+$/.test(id);
}

export function checkRecordId(id: string): void {
  if (!isRecordId(id)) throw new TypeError(`${JSON.stringify(id)} cannot be the id of a record.`);
}
