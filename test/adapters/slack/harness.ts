import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { expect, onTestFinished } from "vitest";
import {
  createSlackAdapter,
  type SlackAdapter,
  type SlackOptions,
} from "../../../src/adapters/slack/index.js";
import { FORMS } from "../../../src/agent/approvals/forms.js";
import type { Intake } from "../../../src/ports/adapter.js";
import type { Card, Content } from "../../../src/ports/content.js";
import type { Address, Place, PlatformEvent } from "../../../src/ports/events.js";
import {
  type SlackStandIn,
  type SlackOptions as StandInOptions,
  startSlack,
} from "../../support/slack/index.js";
import { TEAM } from "../../support/slack/team.js";
import type { Fault } from "../../support/workplace.js";

export class RecordingIntake implements Intake {
  /** Repeats included. */
  readonly events: PlatformEvent[] = [];
  /** Stands for the durable write. */
  store = async () => {};

  async accept(event: PlatformEvent) {
    await this.store();
    this.events.push(event);
    return true;
  }
  formOf = async (controlId: string) => (controlId === "c.1.reason" ? FORMS.reason : undefined);
  inspect = async () => ({ busy: false, cards: [] });
  once = async () => true;
  setBookmark = async () => {};
  bookmarks = async () => new Map<string, string>();

  get messages() {
    const messages = this.events.filter((event) => event.type === "message");
    return [...new Map(messages.map((message) => [message.key, message])).values()];
  }
}

export function adapterFor({ env }: SlackStandIn, options: Partial<SlackOptions> = {}) {
  const logs: string[] = [];
  const record = (fields: object, message: string) => void logs.push(`${message} ${JSON.stringify(fields)}`);
  const adapter = createSlackAdapter({
    botToken: env.SLACK_BOT_TOKEN ?? "",
    appToken: env.SLACK_APP_TOKEN,
    signingSecret: env.SLACK_SIGNING_SECRET,
    apiUrl: env.SLACK_API_URL,
    log: { debug() {}, info: record, warn: record, error: record },
    refuseToRead: () => undefined,
    greeting: () => ({ text: "", prompts: [] }),
    ...options,
  });
  onTestFinished(() => adapter.stop());
  return { adapter, logs };
}

async function serve({ route }: SlackAdapter) {
  const server = createServer(route?.listener).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}/slack/events`;
}

/** A started adapter in a workspace with one person and one channel. No test may break Slack's rules. */
export async function setUp(options: StandInOptions & Partial<SlackOptions> = {}) {
  const slack = await startSlack(options);
  onTestFinished(async () => {
    await slack.close();
    expect(slack.violations).toEqual([]);
  });
  const ana = slack.addPerson("Ana", { timeZone: "Europe/Lisbon" });
  const channel = slack.addChannel("support");
  const oncall = slack.setGroup("oncall", [ana]);
  const intake = new RecordingIntake();
  const { adapter, logs } = adapterFor(slack, options);
  await adapter.start(intake);
  const url = adapter.route ? await serve(adapter) : "";
  if (url) slack.deliverTo(url);

  const settled = () => expect.poll(() => slack.events.unacknowledged).toBe(0);
  /** The message that this action brings to the intake. */
  const heard = async (action: unknown) => {
    await action;
    await settled();
    return required(intake.messages.at(-1));
  };
  const newThread = async (where = channel) => (await heard(slack.mention(ana, where, "hello"))).address;
  const parcel = (to: Address, content: Content | string, key = "k.0") => {
    const parts = adapter.render(typeof content === "string" ? { kind: "text", markdown: content } : content);
    return { to, key, part: required(parts[0]) };
  };
  const postAll = async (to: Address, content: Content) => {
    for (const [index, part] of adapter.render(content).entries()) {
      await adapter.post({ to, key: `k.${index}`, part });
    }
    return slack.messages(to);
  };
  const failOnce = (fault: Fault) => {
    slack.faults = () => {
      slack.faults = undefined;
      return fault;
    };
  };
  const tools = { settled, heard, newThread, parcel, postAll, failOnce };
  return { slack, adapter, intake, logs, url, ana, channel, oncall, ...tools };
}

export function required<T>(value: T | undefined): T {
  if (value === undefined) throw new Error("Expected a value");
  return value;
}

export const placeOf = (channel: string): Place => ({
  platform: "slack",
  workspace: TEAM,
  channel,
  direct: false,
});

export const card = (fields: Partial<Card> = {}): Card => ({
  kind: "approval",
  markdown: "Run **refund**?",
  footer: "Waiting.",
  notify: [],
  choices: [],
  controls: [
    { id: "c.1.approve", label: "Approve", style: "primary" },
    { id: "c.1.reason", label: "Deny with a reason" },
  ],
  ...fields,
});
