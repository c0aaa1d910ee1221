// Loaded into a toolcrib with `--preload`. It reports each lock that Linux would refuse on NFS, where an exclusive lock
// needs a file that is open for writing, and a shared lock one that is open for reading. Folders are locked locally.
const openSync = Deno.openSync;

Deno.openSync = (path, options = { read: true }) => {
  const file = openSync(path, options);
  for (const method of ["lockSync", "tryLockSync"]) {
    const lock = file[method].bind(file);
    file[method] = (exclusive) => {
      const isAllowed = exclusive ? options.write || options.append : options.read;
      if (!isAllowed && file.statSync().isFile) console.error(`NFS would refuse this lock on ${path}`);
      return lock(exclusive);
    };
  }
  return file;
};
