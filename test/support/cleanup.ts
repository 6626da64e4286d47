const cleanups: (() => unknown)[] = [];

/** For helpers, which are loaded once for many test files and so cannot call `afterAll` themselves. */
export function afterFile(cleanup: () => unknown) {
  cleanups.push(cleanup);
}

/** Opens a resource when a test file first asks for it, and closes it when that file ends. */
export function oncePerFile<Resource extends { close(): unknown }>(open: () => Promise<Resource>) {
  let shared: Promise<Resource> | undefined;
  return () => {
    if (!shared) {
      const opening = open();
      shared = opening;
      afterFile(async () => {
        shared = undefined;
        await (await opening).close();
      });
    }
    return shared;
  };
}

export async function cleanUp() {
  for (const cleanup of cleanups.splice(0).reverse()) await cleanup();
}
