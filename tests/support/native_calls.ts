/** Source for a tool with `permissions.native`. It calls the C library as an addon would, past all of Deno's checks. */
export const NATIVE_CALLS = `
  const cString = (text) => new TextEncoder().encode(text + "\\0");
  const libc = () => Deno.dlopen("libc.so.6", {
    open: { parameters: ["buffer", "i32"], result: "i32" },
    creat: { parameters: ["buffer", "i32"], result: "i32" },
    read: { parameters: ["i32", "buffer", "i32"], result: "i32" },
    write: { parameters: ["i32", "buffer", "i32"], result: "i32" },
    unlink: { parameters: ["buffer"], result: "i32" },
    socket: { parameters: ["i32", "i32", "i32"], result: "i32" },
    connect: { parameters: ["i32", "buffer", "i32"], result: "i32" },
    system: { parameters: ["buffer"], result: "i32" },
  }).symbols;
  function readNatively(path) {
    const bytes = new Uint8Array(100);
    const length = libc().read(libc().open(cString(path), 0), bytes, bytes.length);
    return new TextDecoder().decode(bytes.subarray(0, Math.max(length, 0)));
  }
  const writeNatively = (path) => libc().write(libc().creat(cString(path), 0o644), cString("x"), 1) === 1;
  const removeNatively = (path) => libc().unlink(cString(path)) === 0;
  // The target is a port on loopback, or the path of a Unix socket.
  function connectNatively(target) {
    const address = typeof target === "number"
      ? Uint8Array.of(2, 0, target >> 8, target & 255, 127, 0, 0, 1, ...new Uint8Array(8))
      : Uint8Array.of(1, 0, ...cString(target));
    return libc().connect(libc().socket(address[0], 1, 0), address, address.length) === 0;
  }
`;
