import { twice } from "./client.js";

interface Page {
  response_metadata?: { next_cursor?: string };
}

/** Follows Slack's cursors, for at most `maxPages`. */
export async function* pagesOf<P extends Page>(
  maxPages: number,
  read: (cursor: string | undefined) => Promise<P>,
): AsyncGenerator<P> {
  let cursor: string | undefined;
  for (let count = 0; count < maxPages; count++) {
    const page = await twice(() => read(cursor));
    yield page;
    cursor = page.response_metadata?.next_cursor;
    if (!cursor) return;
  }
}
