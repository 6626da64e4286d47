import type { Logger } from "@slack/bolt";
import type { Adapter, Workspace } from "../../ports/adapter.js";
import type { ConnectContext, Route } from "../../ports/chat-platform.js";
import { SetupError } from "../../ports/errors.js";
import type { Proxies } from "../../util/proxy/index.js";
import { CatchUp } from "./catch-up.js";
import { Channels } from "./channels.js";
import { explain, SlackClient } from "./client.js";
import { Delivery } from "./delivery.js";
import { Destinations } from "./destinations.js";
import { Directory } from "./directory.js";
import { Drafts } from "./drafts.js";
import { download } from "./files.js";
import { History } from "./history.js";
import { httpTransport } from "./http.js";
import { identifier } from "./identity.js";
import { millisOf, PLATFORM } from "./ids.js";
import { Reception } from "./intake.js";
import { People } from "./people.js";
import { Previews } from "./previews.js";
import { Quota } from "./quota.js";
import { Remarks } from "./remarks.js";
import { render, type SlackPart } from "./render.js";
import { sdkLogger } from "./sdk-logger.js";
import { SocketTransport } from "./socket.js";
import { Sources } from "./sources.js";
import { WorkingStatus } from "./status.js";
import { Surroundings } from "./surroundings.js";
import type { Transport } from "./transport.js";

export interface SlackOptions extends ConnectContext {
  botToken: string;
  /** Selects Socket Mode. */
  appToken?: string;
  /** With no `appToken`, selects HTTP. */
  signingSecret?: string;
  apiUrl?: string;
  proxies?: Proxies;
  /** How long a socket may leave pings unanswered before it is replaced. */
  pingTimeoutMs?: number;
}

export interface SlackAdapter extends Adapter<SlackPart> {
  /** In HTTP mode. */
  readonly route: Route | undefined;
  readonly workspace: Workspace;
}

const SEND_TIMEOUT_MS = 10_000;
const LOOKUP_TIMEOUT_MS = 5000;
const PING_TIMEOUT_MS = 10_000;

export function createSlackAdapter(options: SlackOptions): SlackAdapter {
  const { botToken, apiUrl: slackApiUrl, proxies, log, refuseToRead, greeting } = options;
  const logger = sdkLogger(log);
  const transport = transportFor(options, logger);
  const quota = new Quota();
  const client = new SlackClient(botToken, quota, { slackApiUrl, logger, timeout: SEND_TIMEOUT_MS }, proxies);
  const lookups = new SlackClient(
    botToken,
    quota,
    { slackApiUrl, logger, timeout: LOOKUP_TIMEOUT_MS },
    proxies,
  );

  const self = identifier(client, log);
  const directory = new Directory(lookups, self, log);
  const channels = new Channels(client, self);
  const sources = new Sources(channels, directory, refuseToRead);
  const people = new People(client, channels, self);
  const remarks = new Remarks(directory, self);
  const surroundings = new Surroundings(lookups, remarks, self, log);
  const history = new History(client, remarks, self);
  const status = new WorkingStatus(client, log);
  const delivery = new Delivery(client, status);
  const drafts = new Drafts(quota);
  const previews = new Previews(delivery, history, drafts);
  const destinations = new Destinations(client, directory, channels, self);
  let reception: Reception | undefined;

  return {
    platform: PLATFORM,
    route: transport.requestListener && { path: "/slack/events", listener: transport.requestListener },
    async start(intake) {
      const parts = { client, delivery, directory, remarks, sources, status, greeting, log };
      const opened = new Reception({ ...parts, intake, self: await self() });
      reception = opened;
      await directory.loadGroupNames();
      await transport.open((payload) => opened.receive(payload));
    },
    async stop() {
      const closing = reception;
      reception = undefined;
      await closing?.close();
      await transport.close();
    },
    isReady: () => reception !== undefined && transport.isOpen(),

    describe: async (message) => surroundings.add(await directory.describe(message)),
    identify: ({ id }) => directory.identify(id),
    readThread: (message) => history.readThread(message),
    groupsOf: (person, candidates, freshness) => directory.groupsOf(person, candidates, freshness),

    takesBinaryFiles: true,
    render: (content) => render(content, (id) => directory.groupName(id)),
    post(parcel) {
      previews.forget(parcel.key);
      return delivery.post(parcel);
    },
    // An upload is known by its file's id, which gives NaN.
    timeOf: millisOf,
    edit: (parcel, id) => previews.finish(parcel, id),
    remove(to, id) {
      previews.forget(drafts.keyOf(id));
      return delivery.remove(to, id);
    },
    find: (to, key, since, options) =>
      options?.neverPreviewed ? history.find(to, key, since, () => true) : previews.find(to, key, since),
    preview: (parcel, id) => previews.show(parcel, id),
    whisper: (to, personId, markdown) => delivery.whisper(to, personId, markdown),
    showWorking: (to, signal) => status.show(to, signal),

    workspace: {
      readHistory: ({ channel }, { thread }, range) =>
        history.readLatest({ channel, thread: range.thread ? thread : undefined }, range).catch(explain),
      async catchUp(requester, from, query, signal) {
        const target = await sources.resolve(requester, from, query.target).catch(explain);
        const parts = { client, quota, directory, remarks, self: await self() };
        return new CatchUp(parts, target, query, signal).read().catch(explain);
      },
      findPeople: (words, requester, from) => people.find(words, requester, from).catch(explain),
      destination: (requester, from, target) => destinations.resolve(requester, from, target).catch(explain),
      threadUnder: (place, requester, messageId) => destinations.threadUnder(place, requester, messageId),
      placeAt: (address) => directory.placeAt(address),
      linkTo: (place) => directory.linkTo(place),
      nameOf: (id) => directory.nameOf(id),
      download: (attachment, maxBytes, signal) =>
        download(client, attachment, maxBytes, signal).catch(explain),
    },
  };
}

function transportFor(options: SlackOptions, logger: Logger): Transport {
  const { appToken, signingSecret, apiUrl, proxies, pingTimeoutMs = PING_TIMEOUT_MS, log } = options;
  if (appToken) return new SocketTransport({ appToken, apiUrl, proxies, pingTimeoutMs, logger, log });
  if (signingSecret) return httpTransport(signingSecret, logger);
  throw new SetupError(
    "SLACK_BOT_TOKEN is set, but Slack has no way to send events. " +
      "Set SLACK_APP_TOKEN for Socket Mode, or SLACK_SIGNING_SECRET for HTTP.",
  );
}
