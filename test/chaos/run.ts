import { cp, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import PQueue from "p-queue";
import { startDiscord } from "../support/discord/index.js";
import { type Asked, startOpenAI } from "../support/openai/index.js";
import { startReplicatedRedis } from "../support/redis-replicas.js";
import { startSlack } from "../support/slack/index.js";
import type { Workplace } from "../support/workplace.js";
import { copyBuild, SAFEGUARDS, type Safeguard } from "./build.js";
import { breachesIn, failoverLosses, UNKNOWN_OUTCOME } from "./checker.js";
import { Fleet, type Span } from "./fleet.js";
import { createLedger } from "./ledger.js";
import { People } from "./people.js";
import { POLICIES, settingsFor } from "./policies.js";
import { Random } from "./random.js";
import { Replica, senderOf } from "./replica.js";
import { planOf, requestIn, respond } from "./script.js";
import { newTally, type Tally } from "./tally.js";

const ARRIVAL_MS = 100;
/** More would starve the replicas of a small machine until their locks ran out by themselves. */
const MOST_AT_ONCE = 50;
const CONVERSATIONS_PER_CHANNEL = 10;
/** On average, one fault of each kind comes with `every` conversations. Those of a lane never overlap. */
const FAULTS = {
  kill: { every: 100, lane: "restarts" },
  redeploy: { every: 100, lane: "restarts" },
  freeze: { every: 125, lane: "freezes" },
  restartRedis: { every: 250, lane: "Redis" },
  failOver: { every: 250, lane: "Redis" },
};
/** A double can come after the last answer. */
const AFTERMATH_MS = 2000;
/** What a failover has undone is done again once its lock has run out. */
const AFTER_FAILOVER_MS = 10_000;

export interface Options {
  seed: number;
  conversations: number;
  without?: Safeguard;
  /** An empty folder, for the copy of the build, the bot folder and the replicas' logs. */
  folder: string;
  /** How long people wait for their answer. */
  patienceMs: number;
}

export type Report = Awaited<ReturnType<typeof runChaos>>;

export async function runChaos({ seed, conversations, without, folder, patienceMs }: Options) {
  const command = await copyBuild(join(folder, "build"), without && SAFEGUARDS[without]);
  const botFolders = POLICIES.map((_, version) => join(folder, `bot-${version}`));
  const ledger = await createLedger(join(folder, "ledger"));
  const [slack, discord, ai] = await Promise.all([startSlack(), startDiscord(), startOpenAI()]);
  const redis = await startReplicatedRedis({ appendfsync: "always" });
  const env = { ...slack.env, ...discord.env, ...ai.env, REDIS_URL: redis.url };
  const tally = newTally();
  const launch = (name: string, version: number) =>
    new Replica(command, botFolders[version % botFolders.length], name, env);
  const fleet = new Fleet(launch, redis, tally);

  try {
    const chats = { slack, discord };
    const plans = Array.from({ length: conversations }, (_, index) => planOf(seed, index + 1));
    const casts = plans.map((plan) => new People(plan, chats[plan.platform], ledger, tally, fleet.lags));
    const groups = [slack, discord].map((chat) =>
      chat.setGroup(
        "leads",
        casts.flatMap(({ plan, leads }) => (plan.platform === chat.platform ? leads : [])),
      ),
    );
    for (const [version, botFolder] of botFolders.entries()) {
      await cp(join(folder, "ledger", "tools"), join(botFolder, "tools"), { recursive: true });
      await writeFile(join(botFolder, "errand.yaml"), settingsFor(POLICIES[version], groups));
    }
    for (const chat of [slack, discord]) {
      const fault = unreliable(new Random(seed, chat.platform), tally);
      chat.faults = (action) => {
        // Just before each edit, so that no version of a card goes unread.
        if (action === "edit") for (const people of casts) people.readOpenCards();
        return fault(action);
      };
      chat.beforePost = (body) => casts[Number(/Order:\** (\d+)/.exec(body)?.[1]) - 1]?.whileCardIsPosted();
    }
    const resumptions = new Resumptions(fleet);
    ai.respond = (asked) => {
      ai.requests.length = 0;
      resumptions.note(asked);
      return respond(plans, asked);
    };

    await fleet.start();
    const startedAt = Date.now();
    await play(casts, chats, fleet, { seed, patienceMs });
    await sleep(Math.max(0, ...fleet.lags.map(({ to }) => to + AFTER_FAILOVER_MS - Date.now())));
    // A failover can reopen a conversation that had ended.
    await Promise.all(casts.map((people) => people.attend(patienceMs)));
    await sleep(AFTERMATH_MS);

    const entries = ledger.entries();
    const witnessed = casts.map((people) => people.witnessed());
    const messages = witnessed.flatMap((seen) => seen.messages);
    return {
      seconds: Math.round((Date.now() - startedAt) / 1000),
      broken: witnessed
        .map((seen, index) => ({
          breaches: breachesIn(seen, entries),
          plan: plans[index],
          seen,
          writes: entries.filter(({ order }) => order === seen.order),
        }))
        .filter(({ breaches }) => breaches.length > 0),
      problems: [...fleet.problems, ...slack.violations, ...discord.violations, ...ai.violations],
      tally,
      failoverLosses: failoverLosses(witnessed, entries),
      changedPolicies: witnessed.filter(({ cards }) =>
        cards.some(({ text }) => /policy has changed/.test(text)),
      ).length,
      writes: entries.length,
      unknownOutcomes: messages.filter(({ text }) => UNKNOWN_OUTCOME.test(text)).length,
      resumptions: resumptions.summary(),
    };
  } finally {
    await fleet.close();
    await Promise.all([slack.close(), discord.close(), ai.close(), redis.close()]);
  }
}

function unreliable(random: Random, tally: Tally): Workplace["faults"] {
  return () => {
    if (random.percent(3)) {
      tally["429s"]++;
      return { type: "rate_limit", retryAfterSeconds: 1 };
    }
    if (!random.percent(4)) return undefined;
    tally["lost replies"]++;
    return { type: "lost_reply" };
  };
}

/** Faults are tied to arrivals and not to the clock, so a slow machine gets as many, under as much load. */
async function play(
  casts: People[],
  chats: Record<string, Workplace>,
  fleet: Fleet,
  { seed, patienceMs }: Pick<Options, "seed" | "patienceMs">,
) {
  const talks = new PQueue({ concurrency: MOST_AT_ONCE });
  const all: Promise<void>[] = [];
  const channels: Record<string, string> = {};
  const lanes: Record<string, Promise<void>> = {};
  const faults = Object.entries(FAULTS).map(([kind, { every, lane }]) => {
    const random = new Random(seed, kind);
    // A short run stays in the rollout that it starts in.
    const count = (kind === "redeploy" ? Math.floor : Math.ceil)(casts.length / every);
    const share = casts.length / count;
    const arrivals = Array.from(
      { length: count },
      (_, nth) => Math.floor(nth * share) + random.between(Math.floor(share / 2), Math.floor(share)),
    );
    return { inject: () => fleet[kind](random), arrivals, lane, latest: Promise.resolve() };
  });

  for (const [index, people] of casts.entries()) {
    if (index % (2 * CONVERSATIONS_PER_CHANNEL) === 0) {
      for (const [name, chat] of Object.entries(chats)) channels[name] = chat.addChannel(`orders-${index}`);
    }
    const channel = channels[people.plan.platform];
    all.push(talks.add(() => people.talk(channel, patienceMs)));
    await Promise.all([talks.onEmpty(), sleep(ARRIVAL_MS)]);
    for (const fault of faults.filter(({ arrivals }) => arrivals.includes(index))) {
      await fault.latest;
      fault.latest = (lanes[fault.lane] ?? Promise.resolve()).then(fault.inject);
      lanes[fault.lane] = fault.latest;
    }
  }
  await Promise.all([...all, ...faults.map(({ latest }) => latest)]);
}

/** Times each model call that a kill cut off, from the kill until the model is asked for it again. */
class Resumptions {
  readonly #cutOffAt = new Map<number, number>();
  readonly #spans: Span[] = [];

  constructor(private readonly fleet: Fleet) {}

  note(asked: Asked) {
    const { order } = requestIn(asked);
    const from = this.#cutOffAt.get(order);
    if (from !== undefined) this.#spans.push({ from, to: Date.now() });
    this.#cutOffAt.delete(order);
    const askedAt = Date.now();
    asked.signal.addEventListener("abort", () => {
      const killedAt = this.fleet.killedAt.get(senderOf(asked));
      if (killedAt !== undefined && killedAt >= askedAt) this.#cutOffAt.set(order, killedAt);
    });
  }

  summary() {
    const isStalled = ({ from, to }: Span) =>
      this.fleet.stalls.some((stall) => stall.from < to && from < stall.to);
    const measure = (spans: Span[]) => ({
      count: spans.length,
      slowestMs: Math.max(0, ...spans.map(({ from, to }) => to - from)),
    });
    return {
      alone: measure(this.#spans.filter((span) => !isStalled(span))),
      duringStall: measure(this.#spans.filter(isStalled)),
    };
  }
}
