import { execFileSync } from "node:child_process";
import dns from "node:dns";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, type IncomingMessage, request } from "node:http";
import { syncBuiltinESMExports } from "node:module";
import { type AddressInfo, connect, type Socket } from "node:net";
import { join } from "node:path";
import { type Duplex, pipeline } from "node:stream";
import { createServer as createTlsServer, TLSSocket } from "node:tls";
import { onTestFinished, vi } from "vitest";
import { botFolder } from "../cli/command.js";

export const PASSWORD = "p@ss/word-of-the-proxy";
const CREDENTIALS = `Basic ${btoa(`errand:${PASSWORD}`)}`;

/**
 * A forward proxy on loopback. It wants credentials, knows only the made-up names that it has published,
 * and refuses all else. With `tls` it also stands in for the TLS of the servers behind it.
 */
export async function startProxy({ tls = false } = {}) {
  const identity = tls ? makeCertificate() : undefined;
  const ports = new Map<string, number>();
  const sockets = new Set<Duplex>();
  /** Each request's method and target. */
  const seen: string[] = [];
  /** Requests that it would not serve. */
  const refused: string[] = [];
  let tunnelsToFail = 0;

  function admit({ method, url, headers }: IncomingMessage, host: string): { port?: number; status: number } {
    const status = headers["proxy-authorization"] !== CREDENTIALS ? 407 : ports.has(host) ? 200 : 403;
    (status === 200 ? seen : refused).push(`${method} ${url}`);
    return { port: status === 200 ? ports.get(host) : undefined, status };
  }

  const server = createServer((incoming, response) => {
    const url = URL.parse(incoming.url ?? "");
    const isPlain = url?.protocol === "http:" && url.host === incoming.headers.host;
    const { port, status } = admit(incoming, isPlain ? `${url.host}:80` : "");
    if (!port || !url) return void response.writeHead(status).end();
    const { "proxy-authorization": _, ...headers } = incoming.headers;
    const path = url.pathname + url.search;
    const onward = request({ host: "127.0.0.1", port, path, method: incoming.method, headers, agent: false });
    onward.on("response", (answer) => {
      response.writeHead(answer.statusCode ?? 502, answer.rawHeaders).flushHeaders();
      pipeline(answer, response, () => {});
    });
    incoming.pipe(onward.on("error", () => response.destroy()));
  });
  server.on("connection", (socket) => sockets.add(socket.on("error", () => {})));
  server.on("connect", (incoming, socket: Socket) => {
    if (tunnelsToFail-- > 0) return void socket.end("HTTP/1.1 503 Restarting\r\n\r\n");
    const { port, status } = admit(incoming, incoming.url ?? "");
    socket.write(`HTTP/1.1 ${status} Proxy\r\n\r\n`);
    if (!port) return void socket.end();
    const near = incoming.url?.endsWith(":443")
      ? new TLSSocket(socket, { isServer: true, ...identity })
      : socket;
    pipeline(near, connect(port, "127.0.0.1"), near, () => socket.destroy());
  });
  const front = identity ? createTlsServer(identity, (socket) => server.emit("connection", socket)) : server;
  await once(front.listen(0, "127.0.0.1"), "listening");
  const host = `127.0.0.1:${(front.address() as AddressInfo).port}`;
  const dropAll = () => sockets.forEach((socket) => void socket.destroy());
  const close = () => {
    front.close();
    dropAll();
  };
  onTestFinished(close);

  return {
    host,
    url: `${tls ? "https" : "http"}://errand:${encodeURIComponent(PASSWORD)}@${host}`,
    certificate: identity?.path,
    seen,
    refused,
    /** Drops every connection, and fails the next two tunnels. */
    restart() {
      tunnelsToFail = 2;
      dropAll();
    },
    close,
    /** Gives a loopback address the name `NAME.errand.test`. */
    publish: (name: string) => (address: string) => {
      const { origin, port } = new URL(address);
      ports.set(`${name}.errand.test:${tls ? 443 : 80}`, Number(port));
      return address.replace(origin, `${tls ? "https" : "http"}://${name}.errand.test`);
    },
  };
}

function makeCertificate() {
  const cwd = botFolder();
  const key = "-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout key.pem";
  const subject = "-subj /CN=errand-test -addext subjectAltName=DNS:*.errand.test,IP:127.0.0.1";
  execFileSync("openssl", `req -x509 -days 1 ${key} ${subject} -out cert.pem`.split(" "), {
    cwd,
    stdio: "pipe",
  });
  const path = join(cwd, "cert.pem");
  return { path, cert: readFileSync(path), key: readFileSync(join(cwd, "key.pem")) };
}

/** The page fetcher looks names up. No such question may leave the machine. */
export function withoutDns() {
  const lookup = vi.spyOn(dns.promises, "lookup").mockRejectedValue(new Error("ENOTFOUND"));
  syncBuiltinESMExports();
  onTestFinished(() => {
    lookup.mockRestore();
    syncBuiltinESMExports();
  });
}
