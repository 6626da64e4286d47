import { once } from "node:events";
import { type AddressInfo, connect, createServer } from "node:net";

/** Stands before a server on loopback, and holds each of its replies for `delayMs`, which may be changed. */
export async function startRelay(url: string) {
  const server = createServer({ noDelay: true }, (client) => {
    const upstream = connect({ port: Number(new URL(url).port), host: "127.0.0.1", noDelay: true });
    client.pipe(upstream);
    upstream.on("data", (data) => {
      if (relay.delayMs === 0) client.write(data);
      else setTimeout(() => client.write(data), relay.delayMs);
    });
    for (const socket of [client, upstream]) {
      socket.on("error", () => {}).on("close", () => [client, upstream].map((each) => each.destroy()));
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const relay = {
    url: `redis://127.0.0.1:${(server.address() as AddressInfo).port}`,
    delayMs: 0,
    close: () => void server.close(),
  };
  return relay;
}
