import { Buffer } from "node:buffer";
import { crc32, deflateSync } from "node:zlib";

/** A black PNG. With `claims`, its header gives that many pixels for each side. */
export function png(width, height, { claims = undefined } = {}) {
  const number = (value) => Buffer.from(value.toString(16).padStart(8, "0"), "hex");
  const chunk = (type, ...parts) => {
    const body = Buffer.concat([Buffer.from(type), ...parts]);
    return Buffer.concat([number(body.length - 4), body, number(crc32(body))]);
  };
  return Buffer.concat([
    Buffer.from("89504e470d0a1a0a", "hex"),
    chunk("IHDR", number(claims ?? width), number(claims ?? height), Buffer.from([8, 0, 0, 0, 0])),
    chunk("IDAT", deflateSync(Buffer.alloc((width + 1) * height))),
    chunk("IEND"),
  ]);
}
