import { createParser } from "./libraries/eventsource-parser.js";

const TOKEN = "errand.token";
const TIMEOUT_MS = 20_000;
const FILE_TIMEOUT_MS = 300_000;

/** The token lives only as long as the tab, and is in no cookie. */
export const session = {
  token: (): string | null => sessionStorage.getItem(TOKEN),
  async signIn(token: string): Promise<void> {
    await request("operator/health", { signal: AbortSignal.timeout(TIMEOUT_MS) }, token);
    sessionStorage.setItem(TOKEN, token);
  },
  signOut(reason = ""): void {
    sessionStorage.removeItem(TOKEN);
    dispatchEvent(new CustomEvent("signout", { detail: reason }));
  },
};

export async function get<Answer>(path: string, signal: AbortSignal): Promise<Answer> {
  const response = await request(path, {
    signal: AbortSignal.any([signal, AbortSignal.timeout(TIMEOUT_MS)]),
  });
  return response.json();
}

export async function getFile(path: string): Promise<Blob> {
  return (await request(path, { signal: AbortSignal.timeout(FILE_TIMEOUT_MS) })).blob();
}

export async function postFiles(
  path: string,
  fields: Record<string, string>,
  files: File[],
  idempotencyKey: string,
): Promise<void> {
  const body = new FormData();
  for (const [name, value] of Object.entries(fields)) body.append(name, value);
  for (const file of files) body.append("files", file);
  const headers = { "Idempotency-Key": idempotencyKey };
  await request(path, { method: "POST", headers, body, signal: AbortSignal.timeout(FILE_TIMEOUT_MS) });
}

export async function post(path: string, body: object, idempotencyKey = randomName(16)): Promise<void> {
  await request(path, {
    method: "POST",
    headers: { "Content-Type": "application/json", "Idempotency-Key": idempotencyKey },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
}

/** Reads server-sent events until the stream ends. `EventSource` cannot send the token. */
export async function follow<Data>(
  path: string,
  signal: AbortSignal,
  on: { open(): void; event(data: Data): void },
): Promise<void> {
  const reader = (await request(path, { signal })).body?.pipeThrough(new TextDecoderStream()).getReader();
  const parser = createParser({ onEvent: ({ data }) => data && on.event(JSON.parse(data)) });
  on.open();
  for (let chunk = await reader?.read(); chunk && !chunk.done; chunk = await reader?.read()) {
    parser.feed(chunk.value);
  }
}

/** `?a=1&b=2`, without the values that are empty. */
export function query(values: Record<string, string | undefined>): string {
  const given = Object.entries(values).flatMap(([name, value]) => (value ? [[name, value]] : []));
  return given.length > 0 ? `?${new URLSearchParams(given)}` : "";
}

/** `crypto.randomUUID` is missing on plain HTTP to another machine. */
export function randomName(bytes: number): string {
  const random = crypto.getRandomValues(new Uint8Array(bytes));
  return Array.from(random, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

async function request(path: string, init: RequestInit, token = session.token()): Promise<Response> {
  const headers = { ...init.headers, Authorization: `Bearer ${token}` };
  const response = await fetch(`api/${path}`, { ...init, headers }).catch(() => {
    throw new Error("Errand cannot be reached. Check that it is running.");
  });
  if (response.ok) return response;
  if (response.status === 401) {
    if (token === session.token()) session.signOut("Errand no longer takes your token. Sign in again.");
    throw new Error("That is not the token. Copy ERRAND_API_TOKEN, or follow the link that Errand printed.");
  }
  const body: { error?: { message?: string } } = await response.json().catch(() => ({}));
  throw new Error(body.error?.message ?? `The server answered with status ${response.status}.`);
}
