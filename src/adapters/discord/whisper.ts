import { setTimeout as sleep } from "node:timers/promises";
import { MessageFlags, RESTJSONErrorCodes, Routes } from "discord.js";
import type { Address } from "../../ports/events.js";
import { type Api, isRefusal } from "./api.js";
import type { Delivery } from "./delivery.js";
import type { Directory } from "./directory.js";
import { hintsOf } from "./hints.js";
import { type Part, renderNotice } from "./render.js";

const TOKEN_LIFETIME_MS = 15 * 60_000;
const RESPONSE_DEADLINE_MS = 3000;
const RETRY_MS = 200;
const DMS_CLOSED =
  "I have something to tell you privately, but I can't DM you. Allow direct messages in this server's Privacy Settings, then try again.";

/** Only a click can be answered privately where it happened. Anything else is answered in a DM. */
export async function whisper(
  { api, directory, delivery }: { api: Api; directory: Directory; delivery: Delivery },
  to: Address,
  personId: string,
  markdown: string,
  key: string,
): Promise<void> {
  const post = async (address: Address, text: string, prefix = key): Promise<void> => {
    for (const [index, part] of renderNotice(text).entries()) {
      await delivery.post({ to: address, key: `${prefix}:${index}`, part });
    }
  };
  if (await followUp(api, to, renderNotice(markdown))) return;
  if ((await directory.channel(to.channel))?.recipientId === personId) return post(to, markdown);

  const origin = to.thread && !hintsOf(to).threadName ? to.thread : to.channel;
  try {
    await post(await directory.openDm(personId), `-# From <#${origin}>\n${markdown}`);
  } catch (error) {
    if (!isRefusal(error)) throw error;
    await post(to, `<@${personId}>, ${DMS_CLOSED}`, `${key}:closed`);
  }
}

/** False if the address has no token that Discord takes. */
async function followUp(api: Api, to: Address, parts: Part[]): Promise<boolean> {
  const { application, token, receivedAt } = hintsOf(to);
  const age = (): number => Date.now() - Number(receivedAt);
  if (!application || !token || age() > TOKEN_LIFETIME_MS) return false;

  for (const part of parts) {
    const body = { ...part, flags: part.flags | MessageFlags.Ephemeral };
    for (;;) {
      try {
        await api.call("post", Routes.webhook(application, token), { body, auth: false });
        break;
      } catch (error) {
        if (!isRefusal(error)) throw error;
        // A click is stored before it is acknowledged, and its token works only after that.
        if (error.discordCode !== RESTJSONErrorCodes.UnknownWebhook || age() > RESPONSE_DEADLINE_MS) {
          return false;
        }
        await sleep(RETRY_MS);
      }
    }
  }
  return true;
}
