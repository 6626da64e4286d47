import { pause } from "../util/async.js";
import type { Parts } from "../web/operator/health/parts.js";
import { Assembly, type Closer, type StartOptions } from "./assembly.js";
import { sealBackend } from "./sign-ins.js";

/** Under the 30 s that Kubernetes allows between SIGTERM and SIGKILL. */
const DRAIN_MS = 25_000;

export interface RunningBot {
  /** Where it listens, if it does. */
  url?: string;
  /** Lets started writes end, hands the rest over, and closes everything. */
  stop(): Promise<void>;
  /** Resolves once every document can be found. Until then, a search may answer from only some. */
  indexed(): Promise<unknown>;
}

export async function startBot(options: StartOptions): Promise<RunningBot> {
  const { environment, log } = options;
  const backend = sealBackend(options.backend, environment.keyring);
  /** What takes work in or does it. */
  const workers: Closer[] = [];
  /** What that work depends on. */
  const resources: Closer[] = [() => backend.close()];
  /** One that fails must not keep the rest open. */
  const attempt = async (close: Closer): Promise<unknown> => {
    try {
      return await close();
    } catch (error) {
      return log.warn({ err: error }, "could not close everything");
    }
  };

  let phase: ReturnType<Parts["phase"]> = "starting";

  async function stop(): Promise<void> {
    phase = "draining";
    const drained = new AbortController();
    void Promise.all(workers.splice(0).map(attempt)).then(() => drained.abort());
    if (await pause(DRAIN_MS, drained.signal)) {
      log.warn({}, "stopping with work unfinished; the next worker takes it up");
    }
    for (const close of resources.splice(0).reverse()) await attempt(close);
  }

  try {
    const bot = await Assembly.of({ ...options, backend }, () => phase, resources);
    const { agent, adapters } = bot;
    workers.push(
      () => agent.stop(),
      () => Promise.all(adapters.map((adapter) => attempt(() => adapter.stop()))),
    );

    // Adapters first: resumed conversations need them, and new events can wait in their inboxes.
    await Promise.all(adapters.map((adapter) => adapter.start(agent.intakeFor(adapter))));
    await agent.start();
    phase = "running";
    if (options.reloads) workers.unshift(bot.watch());
    log.info(
      { platforms: adapters.map(({ platform }) => platform), store: backend.name, model: bot.modelName },
      "ready",
    );
    return {
      get url() {
        return bot.url;
      },
      stop,
      indexed: () => bot.sources.knowledge.indexed(),
    };
  } catch (error) {
    await stop();
    throw error;
  }
}
