const cleanups: (() => unknown)[] = [];

/** For helpers, which are loaded once for many test files and so cannot call `afterAll` themselves. */
export function afterFile(cleanup: () => unknown) {
  cleanups.push(cleanup);
}

export async function cleanUp() {
  for (const cleanup of cleanups.splice(0).reverse()) await cleanup();
}
