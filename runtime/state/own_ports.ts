// The ports on which toolcrib itself serves. No grant covers them. Processes that share a state folder tell each other
// through `ports/`: a file's name gives the endpoint, and it counts for as long as some process holds a lock on it.
import { join } from "node:path";
import { isMissing } from "../core/files/disk.ts";
import { makePrivateFolder, removeIfThere } from "./private_file.ts";

interface Endpoint {
  /** As a URL writes it. */
  address: string;
  port: number;
}

const MARK_NAME = /^v1-(\d+)-(.+)$/;

const served = new Set<Endpoint>();
/** One entry for each open host of this process. */
const sharing = new Set<{ folder: string }>();

/** Until disposed, the ports of all processes with this state folder count, and those processes learn of new ones here. */
export function shareOwnPorts(state: string): Disposable {
  const entry = { folder: join(state, "ports") };
  sharing.add(entry);
  return { [Symbol.dispose]: () => sharing.delete(entry) };
}

/** `address` is the one that the server is bound to. */
export function markOwnPort(address: string, port: number): Disposable {
  const entry = { address: address.includes(":") ? `[${address}]` : address, port };
  using marks = new DisposableStack();
  for (const folder of sharedFolders()) marks.use(markIn(folder, entry));
  served.add(entry);
  marks.defer(() => served.delete(entry));
  return marks.move();
}

/** Each as `address:port`, with the address as a URL writes it. */
export function ownEndpoints(): string[] {
  const all = allServed().flatMap(({ address, port }) => addressesOf(address).map((one) => `${one}:${port}`));
  return [...new Set(all)].sort();
}

export function isOwnEndpoint(address: string, port: number): boolean {
  // All of 127.0.0.0/8 leads to a server that is bound to every address.
  const asked = [address, ...address.startsWith("127.") ? ["127.0.0.1"] : []];
  return allServed().some((own) => own.port === port && addressesOf(own.address).some((one) => asked.includes(one)));
}

function sharedFolders(): string[] {
  return [...new Set(Array.from(sharing, ({ folder }) => folder))];
}

function allServed(): Endpoint[] {
  return [...served, ...sharedFolders().flatMap(markedIn)];
}

/** The lock is shared, since machines that share the state may serve the same endpoint. */
function markIn(folder: string, { address, port }: Endpoint): Disposable {
  makePrivateFolder(folder);
  const path = join(folder, `v1-${port}-${encodeURIComponent(address)}`);
  const file = Deno.openSync(path, { create: true, read: true, write: true, mode: 0o600 });
  file.lockSync(false);
  return {
    [Symbol.dispose]() {
      file.close();
      if (!isHeld(path)) removeIfThere(path);
    },
  };
}

function markedIn(folder: string): Endpoint[] {
  const names = unlessMissing(() => Array.from(Deno.readDirSync(folder), ({ name }) => name)) ?? [];
  return names.flatMap((name) => {
    const [, port, address] = MARK_NAME.exec(name) ?? [];
    return address && isHeld(join(folder, name)) ? { address: decodeURIComponent(address), port: Number(port) } : [];
  });
}

/** A process that was killed leaves its file, but not its lock. */
function isHeld(path: string): boolean {
  using file = unlessMissing(() => Deno.openSync(path, { read: true, write: true }));
  return file !== undefined && !file.tryLockSync(true);
}

function unlessMissing<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (!isMissing(error)) throw error;
  }
}

/** The addresses that lead to a server. A connection to the unspecified address goes to loopback. */
function addressesOf(bound: string): string[] {
  const unspecified = ["0.0.0.0", "[::]"];
  if (!unspecified.includes(bound)) return [bound, ...unspecified];
  const local = Deno.networkInterfaces().map(({ family, address }) => family === "IPv6" ? `[${address}]` : address);
  return [...local, ...unspecified];
}
