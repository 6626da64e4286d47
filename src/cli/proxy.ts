import { proxiesIn } from "../config/proxies.js";
import { loadVariables } from "../config/variables.js";
import { SetupError } from "../ports/errors.js";
import { proxyWholeProcess } from "../util/proxy/index.js";

/** So that `fetch` in tool files, and the checks of `init` and `doctor`, take the proxy too. */
export async function adoptProxies(folder: string): Promise<void> {
  const env = { ...process.env };
  try {
    loadVariables(folder, env);
  } catch (error) {
    // The command reports it in its own way.
    if (!(error instanceof SetupError)) throw error;
  }
  const proxies = proxiesIn(env);
  if (proxies) await proxyWholeProcess(proxies);
}
