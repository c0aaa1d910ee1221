const KB = 1024;
const MB = 1024 * KB;

/** Every limit of the product. docs/limits.md explains them, and a test keeps the two in step. */
export const LIMITS = {
  timeoutMs: 30_000,
  memoryMb: 512,
  outputBytes: 100_000,
  mediaBytes: 8 * MB,
  argumentBytes: 16 * MB,
  argumentDepth: 64,
  frameBytes: 128 * MB,
  logBytes: 64 * KB,
  policyBytes: MB,
  toolFileBytes: 8 * MB,
  helperFiles: 500,
  tools: 2_000,
  schemaNodes: 20_000,
  describeMs: 10_000,
  fetchDependenciesMs: 120_000,
  processesPerTool: 4,
  processes: 32,
  idleProcesses: 8,
  idleMs: 120_000,
  queuedCalls: 1_000,
  callDepth: 4,
  nestedCalls: 1_000,
  wholeFileBytes: 64 * MB,
} as const;
