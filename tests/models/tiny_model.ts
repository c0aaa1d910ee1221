// The smallest model that a server will load, in the GGUF format. It reads a byte as a token, and says nothing.
import { Buffer } from "node:buffer";

const WIDTH = 32;
const END = 2;
const bytes = Array.from({ length: 256 }, (_, byte) => `<0x${byte.toString(16).toUpperCase().padStart(2, "0")}>`);
const TOKENS = ["<unk>", "<s>", "</s>", ...bytes, "▁"];

const u32 = (value) => Buffer.from(Uint32Array.of(value).buffer);
const u64 = (value) => Buffer.from(BigUint64Array.of(BigInt(value)).buffer);
const f32 = (value) => Buffer.from(Float32Array.of(value).buffer);
const text = (value) => Buffer.concat([u64(Buffer.byteLength(value)), Buffer.from(value)]);

/** A value is written after the number of its type. */
const TYPES = { u32: [4, u32], i32: [5, u32], f32: [6, f32], text: [8, text] };
const one = (type, value) => [u32(TYPES[type][0]), TYPES[type][1](value)];
const list = (type, values) => [u32(9), u32(TYPES[type][0]), u64(values.length), ...values.map(TYPES[type][1])];

const METADATA = {
  "general.architecture": one("text", "llama"),
  "general.file_type": one("u32", 0),
  "llama.context_length": one("u32", 65_536),
  "llama.embedding_length": one("u32", WIDTH),
  "llama.feed_forward_length": one("u32", WIDTH),
  "llama.block_count": one("u32", 1),
  "llama.attention.head_count": one("u32", 1),
  "llama.attention.head_count_kv": one("u32", 1),
  "llama.attention.layer_norm_rms_epsilon": one("f32", 1e-5),
  "tokenizer.ggml.model": one("text", "llama"),
  "tokenizer.ggml.tokens": list("text", TOKENS),
  "tokenizer.ggml.scores": list("f32", TOKENS.map(() => 0)),
  "tokenizer.ggml.token_type": list("i32", [2, 3, 3, ...bytes.map(() => 6), 1]),
  "tokenizer.ggml.eos_token_id": one("u32", END),
};

/** Each tensor's name, rows, and the value throughout a row. Only the end of text gets any weight. */
const TENSORS = [
  ["token_embd", TOKENS.length, () => 1],
  ["output", TOKENS.length, (row) => row === END ? 1 : 0],
  ...["output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"].map((name) => [name, 1, () => 1]),
  ...["attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"]
    .map((name) => [`blk.0.${name}`, WIDTH, () => 0]),
];

export function tinyModel() {
  const head = [Buffer.from("GGUF"), u32(3), u64(TENSORS.length), u64(Object.keys(METADATA).length)];
  for (const [key, value] of Object.entries(METADATA)) head.push(text(key), ...value);
  const data = [];
  let offset = 0;
  for (const [name, rows, valueOf] of TENSORS) {
    const shape = rows === 1 ? [WIDTH] : [WIDTH, rows];
    head.push(text(`${name}.weight`), u32(shape.length), ...shape.map(u64), u32(0), u64(offset));
    data.push(
      Buffer.from(Float32Array.from({ length: rows * WIDTH }, (_, at) => valueOf(Math.floor(at / WIDTH))).buffer),
    );
    offset += data.at(-1).length;
  }
  const header = Buffer.concat(head);
  return Buffer.concat([header, Buffer.alloc((32 - header.length % 32) % 32), ...data]);
}
