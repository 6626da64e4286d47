export const SECOND_MS = 1000;
export const MINUTE_MS = 60 * SECOND_MS;
export const DAY_MS = 24 * 60 * MINUTE_MS;

/** What people mean by the abbreviations that the runtime would take for one zone: to it, BST is Dhaka. */
const MISLEADING = new Map(
  Object.entries({
    ACT: ["Australia/Sydney", "Australia/Adelaide", "Australia/Darwin", "America/Rio_Branco"],
    ART: ["America/Argentina/Buenos_Aires", "Africa/Cairo"],
    AST: ["America/Halifax", "America/Puerto_Rico", "Asia/Riyadh", "America/Anchorage"],
    BST: ["Europe/London", "Asia/Dhaka"],
    ECT: ["America/Guayaquil", "Europe/Paris"],
    MIT: ["Pacific/Marquesas", "Pacific/Apia"],
    NST: ["America/St_Johns", "Pacific/Auckland"],
    SST: ["Asia/Singapore", "Pacific/Pago_Pago", "Pacific/Guadalcanal"],
  }),
);

/** The runtime takes these in their commonest sense, so a setting may hold one. But in talk, "9:00 EST" in July means New York's time. */
const LOOSELY_USED = new Map(
  Object.entries({
    CST: ["America/Chicago", "America/Mexico_City", "Asia/Shanghai", "America/Havana"],
    EST: ["America/New_York", "America/Panama"],
    IST: ["Asia/Kolkata", "Europe/Dublin", "Asia/Jerusalem"],
    MST: ["America/Denver", "America/Phoenix"],
    PST: ["America/Los_Angeles", "Asia/Manila"],
  }),
);

/** The zones that someone may mean who says this name, if there are several. */
export function meaningsOf(timeZone: string): string[] | undefined {
  const name = timeZone.toUpperCase();
  return MISLEADING.get(name) ?? LOOSELY_USED.get(name);
}

/** The zone's canonical name, if it is one. With no name, the system's. */
export function readTimeZone(timeZone: string | undefined): string | undefined {
  if (timeZone && MISLEADING.has(timeZone.toUpperCase())) return undefined;
  try {
    return new Intl.DateTimeFormat("en", { timeZone }).resolvedOptions().timeZone;
  } catch {
    return undefined;
  }
}
