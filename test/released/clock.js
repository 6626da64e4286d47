const RealDate = Date;

/** Sets `Date` to this time, from which it runs on. Timers are left alone. */
export function setClock(time) {
  const offset = new RealDate(time).getTime() - RealDate.now();
  const now = () => RealDate.now() + offset;
  globalThis.Date = new Proxy(RealDate, {
    construct: (target, args, subclass) => Reflect.construct(target, args.length ? args : [now()], subclass),
    get: (target, name) => (name === "now" ? now : target[name]),
  });
}

export function restoreClock() {
  globalThis.Date = RealDate;
}

/** The variables that give a child process this one's clock. */
export const clockVariables = () => ({
  NODE_OPTIONS: `--import=${import.meta.url}`,
  ERRAND_TEST_CLOCK: new Date().toISOString(),
});

if (process.env.ERRAND_TEST_CLOCK) setClock(process.env.ERRAND_TEST_CLOCK);
