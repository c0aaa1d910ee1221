export const CHAT_LIMITS = {
  rounds: 15,
  workerRounds: 3,
  callsPerRound: 32,
  /** How often the same call may run within `repeatMs`. */
  repeats: 3,
  repeatMs: 30_000,
  /** Each token comes in an envelope of some hundred bytes, so this is far more than `replyChars`. */
  streamBytes: 64 * 1024 * 1024,
  replyChars: 1_000_000,
  resultChars: 32_000,
  historyChars: 2_000_000,
  argumentDepth: 64,
  /** A local server says nothing while it loads a model and reads the prompt. */
  silenceMs: 600_000,
} as const;
