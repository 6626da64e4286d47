import type { FilesInfoResponse, WebClient } from "@slack/web-api";
import { RefusedError } from "../../ports/errors.js";
import type { Attachment } from "../../ports/events.js";
import { fetchThrough } from "../../util/proxy/index.js";
import { readWithin } from "../../util/read-within.js";
import { isRefusal, type SlackClient } from "./client.js";
import type { SlackFile } from "./message-text.js";

const SLACK_HOST = /(?:^|\.)slack(?:-gov)?\.com$/;
const MAX_REDIRECTS = 5;

/** A file from a Connect channel comes as a bare id, marked `check_file_info`. */
export function attachmentOf(file: SlackFile): Attachment {
  const { id = "", name, title, mimetype, size, file_access, subtype } = file;
  return {
    name: name ?? title ?? "unnamed",
    mimeType: mimetype ?? "application/octet-stream",
    bytes: size ?? 0,
    source: {
      id,
      ...(file_access === "check_file_info" && { incomplete: "true" }),
      ...((subtype === "slack_audio" || subtype === "slack_video") && { clip: "true" }),
    },
  };
}

export function mayHaveToken(url: URL, apiUrl: string): boolean {
  return url.origin === new URL(apiUrl).origin || (url.protocol === "https:" && SLACK_HOST.test(url.host));
}

export async function download(
  client: WebClient,
  { name, source }: Attachment,
  maxBytes: number,
  signal: AbortSignal,
): Promise<Uint8Array> {
  const file = await lookUp(client, source.id ?? "", name);
  if (file.is_external) {
    throw new RefusedError(`${name} is a link to a file kept outside Slack. Attach the file itself.`);
  }
  if (!file.url_private) {
    throw new RefusedError(`Slack no longer offers ${name}, or does not show it to me.`);
  }
  const tooLarge = (): Error =>
    new RefusedError(`${name} is over the limit of ${maxBytes.toLocaleString("en")} bytes.`);
  if ((file.size ?? 0) > maxBytes) throw tooLarge();

  const response = await fetchFile(client, new URL(file.url_private), name, signal);
  const isPage = response.headers.get("content-type")?.startsWith("text/html");
  if (response.ok && (!isPage || file.mimetype === "text/html")) {
    return readWithin(response.body, maxBytes, tooLarge);
  }
  await response.body?.cancel();
  // Without the scope, Slack answers 200 with its login page.
  if (response.ok) throw lacksScope(name);
  throw new RefusedError(`Slack did not hand over ${name} (HTTP ${response.status}).`);
}

/** Each time, as an event may lack the file's address, and the file may since have been deleted. */
async function lookUp(
  client: WebClient,
  id: string,
  name: string,
): Promise<NonNullable<FilesInfoResponse["file"]>> {
  try {
    return (await client.files.info({ file: id })).file ?? {};
  } catch (error) {
    if (isRefusal(error, "missing_scope")) throw lacksScope(name);
    if (isRefusal(error, "file_deleted", "file_not_found", "not_visible", "access_denied")) return {};
    throw error;
  }
}

export async function fetchFile(
  client: WebClient & Pick<SlackClient, "proxies">,
  first: URL,
  name: string,
  signal: AbortSignal,
): Promise<Response> {
  const { slackApiUrl, token } = client;
  if (!mayHaveToken(first, slackApiUrl)) {
    throw new RefusedError(`${name} is kept at ${first.host}, which is not one of Slack's hosts.`);
  }
  let url = first;
  let withToken = true;
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    // Once another host has had a say, it could aim the token at any of Slack's methods.
    withToken &&= mayHaveToken(url, slackApiUrl);
    const headers = withToken ? { authorization: `Bearer ${token}` } : undefined;
    const response = await fetchThrough(client.proxies, url, { headers, redirect: "manual", signal });
    const location = response.headers.get("location");
    if (response.ok || location === null) return response;
    await response.body?.cancel();
    url = new URL(location, url);
    if (url.protocol !== "https:" && url.protocol !== first.protocol) break;
  }
  throw new RefusedError(`The download of ${name} was redirected too often, or to an insecure address.`);
}

function lacksScope(name: string): RefusedError {
  return new RefusedError(
    `Slack will not let me read ${name}. An admin must add the scope files:read to the app, and reinstall it.`,
  );
}
