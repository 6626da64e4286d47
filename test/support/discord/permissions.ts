const BITS = {
  administrator: 3,
  view: 10,
  send: 11,
  attachFiles: 15,
  readHistory: 16,
  connect: 20,
  manageThreads: 34,
  createThreads: 35,
  sendInThreads: 38,
};

export type Permission = keyof typeof BITS;

export interface Overwrite {
  allow?: Permission[];
  deny?: Permission[];
}

export const bits = (permissions: Permission[] = []) =>
  String(permissions.reduce((sum, name) => sum | (1n << BigInt(BITS[name])), 0n));

/** What every role has, unless a test says otherwise. */
export const USUAL: Permission[] = [
  "view",
  "send",
  "attachFiles",
  "readHistory",
  "connect",
  "createThreads",
  "sendInThreads",
];
