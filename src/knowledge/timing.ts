/** Polling, because file events are lost on network drives and in containers' mounts. */
const POLL_MS = 1000;
/** A large folder is looked at less often, so that looking takes at most this share of one core. */
const SCAN_SHARE = 0.05;

export function pollInterval(scanMs = 0): number {
  return Math.max(POLL_MS, scanMs / SCAN_SHARE);
}

/** Makes the job run one at a time. Each call is served by a run that begins after it, shared with others. */
export function serially(job: () => Promise<void>): () => Promise<void> {
  let latest: Promise<void> = Promise.resolve();
  let hasBegun = true;
  const begin = (): Promise<void> => {
    hasBegun = true;
    return job();
  };
  return () => {
    if (hasBegun) latest = latest.then(begin, begin);
    hasBegun = false;
    return latest;
  };
}
