import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { createInterface } from "node:readline";
import { messageOf, SetupError } from "../../ports/errors.js";
import { within } from "../../util/async.js";

const WAIT_MINUTES = 10;

export interface Terminal {
  input: NodeJS.ReadableStream;
  print(text: string): void;
  openBrowser(url: string): void;
}

export interface Callback {
  url: string;
  /** The query that the browser was sent back with, whether it arrives here or is pasted. */
  answer(terminal: Terminal): Promise<URLSearchParams>;
  close(): void;
}

/** Listens on loopback for the end of the sign-in that carries this `state`, and ignores any other. */
export async function listenForCallback(port: number, state: string): Promise<Callback> {
  let arrive: (query: URLSearchParams) => void;
  const arrived = new Promise<URLSearchParams>((resolve) => (arrive = resolve));
  const accept = (address: string): boolean => {
    const query = new URLSearchParams(/\?([^#\s"'>]*)/.exec(address)?.[1]);
    if (query.get("state") === state) arrive(query);
    return query.get("state") === state;
  };

  const server = createServer((request, response) => {
    const isOurs = accept(request.url ?? "");
    response.writeHead(isOurs ? 200 : 400, { "content-type": "text/plain", connection: "close" });
    response.end(
      isOurs ? "You can close this tab and return to the terminal." : "This is not the current sign-in.",
    );
  });
  await once(server.listen(port, "127.0.0.1"), "listening").catch((error) => {
    throw new SetupError(
      `Cannot listen on port ${port} (${messageOf(error)}). Free it, or set oauth.callbackPort in mcp.json.`,
    );
  });
  const url = `http://localhost:${(server.address() as AddressInfo).port}/callback`;

  return {
    url,
    close: () => server.close(),
    async answer({ input, print }) {
      const lines = createInterface({ input }).on("line", (line) => {
        if (line.trim() && !accept(line)) {
          print(`That is not from this sign-in. Paste the whole address, from ${url} on.`);
        }
      });
      const query = await within(WAIT_MINUTES * 60_000, arrived).finally(() => lines.close());
      if (!query) {
        throw new SetupError(`Nobody signed in within ${WAIT_MINUTES} minutes. Run the command again.`);
      }
      return query;
    },
  };
}
