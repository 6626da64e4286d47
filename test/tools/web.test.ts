import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { brotliCompressSync, gzipSync } from "node:zlib";
import { describe, expect, it, onTestFinished } from "vitest";
import { domain } from "../../src/config/domains.js";
import { isPublicAddress } from "../../src/tools/web/addresses.js";
import { isUnderDomains } from "../../src/tools/web/domains.js";
import { type FetchOptions, fetchPage } from "../../src/tools/web/fetch-page.js";

const LOOPBACK = "127.0.0.1";
const refusal = (reason: string) => ({ name: "RefusedError", message: expect.stringContaining(reason) });

/** Every name resolves to this server, so a guard that failed could reach nothing else. */
async function serve(listener: RequestListener) {
  const seen = { connections: 0, requests: [] as string[] };
  const server = createServer((request, response) => {
    seen.requests.push(`${request.headers.host?.split(":")[0]}${request.url}`);
    listener(request, response);
  }).on("connection", () => seen.connections++);
  await once(server.listen(0, LOOPBACK), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const { port } = server.address() as AddressInfo;
  const get = (url: string, options: Partial<FetchOptions> = {}) =>
    fetchPage(url.replace("PORT", String(port)), {
      signal: new AbortController().signal,
      resolve: async () => [LOOPBACK],
      isAllowedAddress: (address) => address === LOOPBACK,
      ...options,
    });
  return { seen, port, get };
}

const page =
  (body: string | Buffer, headers = {}, status = 200): RequestListener =>
  (_, response) =>
    response.writeHead(status, { "content-type": "text/html", ...headers }).end(body);
const redirect =
  (location: string): RequestListener =>
  (request, response) =>
    response.writeHead(302, { location: location.replace("PORT", String(request.socket.localPort)) }).end();

describe("fetchPage", () => {
  it("follows a redirect and reads the compressed page", async () => {
    const html = '<title>Help</title><nav>Menu</nav><h1>Café</h1><a href="more">More</a>';
    const help = page(brotliCompressSync(html), { "content-encoding": "br" });
    const { get, port, seen } = await serve((request, response) =>
      (request.url === "/" ? redirect("//docs.test:PORT/help/") : help)(request, response),
    );
    expect(await get("http://shop.test:PORT")).toEqual({
      url: `http://docs.test:${port}/help/`,
      title: "Help",
      text: `# Café\n\nMore (http://docs.test:${port}/help/more)`,
    });
    expect(seen.requests).toEqual(["shop.test/", "docs.test/help/"]);
  });

  it("does not follow a redirect that its caller refuses, and names the target", async () => {
    const { get, seen } = await serve(redirect("//docs.test:PORT/help/"));
    const mayFollow = (url: string) => url.includes("shop.test");
    await expect(get("http://shop.test:PORT", { mayFollow })).rejects.toThrow(
      "redirects to http://docs.test",
    );
    expect(seen.requests).toEqual(["shop.test/"]);
  });

  it.each(["shop.test", LOOPBACK, "2130706433", "0x7f.1", "[::ffff:127.0.0.1]"])(
    "by default opens no connection to loopback as %s",
    async (host) => {
      const { get, seen } = await serve(page("Private"));
      const fetching = get(`http://${host}:PORT/`, { isAllowedAddress: undefined });
      await expect(fetching).rejects.toMatchObject(refusal("not on the public internet"));
      expect(seen.connections).toBe(0);
    },
  );

  it.each([
    ["http://inner.test:PORT/", "inner.test is not on the public internet"],
    ["http://[::ffff:127.0.0.1]:PORT/", "not on the public internet"],
    ["http://ann:secret@shop.test:PORT/", "user name or password"],
    ["data:text/plain,Hi", "http or https"],
  ])("refuses %s, directly and after a redirect", async (target, reason) => {
    const { get, seen } = await serve(redirect(target));
    const resolve = async (host: string) => [host === "inner.test" ? `::ffff:${LOOPBACK}` : LOOPBACK];
    for (const url of [target, "http://shop.test:PORT/"]) {
      await expect(get(url, { resolve })).rejects.toMatchObject(refusal(reason));
    }
    expect(seen.requests).toEqual(["shop.test/"]);
  });

  it("connects to an address that it checked, and asks DNS once", async () => {
    const peers: (string | undefined)[] = [];
    const { get } = await serve((request, response) => {
      peers.push(request.socket.localAddress);
      page("Hi")(request, response);
    });
    const answers = [[LOOPBACK], []];
    const resolve = async () => answers.shift() ?? [];
    expect((await get("http://shop.test:PORT/", { resolve })).text).toBe("Hi");
    expect([peers, answers]).toEqual([[LOOPBACK], [[]]]);
  });

  it.each<[string, RequestListener]>([
    ["redirects more than 5 times", redirect("/")],
    ["larger than 10 MB", page(Buffer.alloc(11 * 2 ** 20, "a"))],
    ["larger than 10 MB", page(gzipSync(Buffer.alloc(11 * 2 ** 20, "a")), { "content-encoding": "gzip" })],
    ["HTTP status 404", page("Gone", {}, 404)],
    ["unsupported type (image/png)", page("", { "content-type": "image/png" })],
    ["has no text", page("<script>render()</script>")],
    ["Cannot fetch from shop.test", page("Not gzip", { "content-encoding": "gzip" })],
    ["Cannot fetch from shop.test", (request) => request.socket.destroy()],
  ])("refuses plainly: %s", async (reason, listener) => {
    const { get } = await serve(listener);
    await expect(get("http://shop.test:PORT/")).rejects.toMatchObject(refusal(reason));
  });

  it("gives up on a stalled body or look-up, and names an unknown host", async () => {
    const { get } = await serve((_, response) => response.write("Slow"));
    const url = "http://shop.test:PORT/";
    const slow = refusal("took more than 0.1 s");
    await expect(get(url, { timeoutMs: 100 })).rejects.toMatchObject(slow);
    await expect(get(url, { timeoutMs: 100, resolve: () => new Promise(() => {}) })).rejects.toMatchObject(
      slow,
    );
    await expect(get(url, { resolve: () => Promise.reject(new Error("ENOTFOUND")) })).rejects.toMatchObject(
      refusal("shop.test was not found"),
    );
  });

  it("stops when aborted", async () => {
    const stop = new AbortController();
    const { get } = await serve(() => stop.abort("stopped"));
    await expect(get("http://shop.test:PORT/", { signal: stop.signal })).rejects.toBe("stopped");
  });
});

describe("isPublicAddress", () => {
  it("refuses every range that is not public", () => {
    const addresses = `0.0.0.0 10.1.2.3 100.64.0.1 127.8.8.8 168.63.129.16 169.254.1.1 172.31.0.1 192.0.0.1
      192.0.2.1 192.168.0.1 198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 ::a00:1 ::ffff:10.0.0.1
      ::ffff:a9fe:101 ::ffff:0:a00:1 64:ff9b::a00:1 64:ff9b:1::1 2001::1 2001:db8::1 2002:a00:1:: fc00::1
      fd12::1 fe80::1%eth0 fec0::1 ff02::1 010.0.0.1 example.com`;
    expect(addresses.split(/\s+/).filter(isPublicAddress)).toEqual([]);
  });

  it("allows public addresses", () => {
    const addresses = ["8.8.8.8", "172.32.0.1", "100.128.0.1", "::ffff:8.8.8.8", "2606:4700::1"];
    expect(addresses.filter(isPublicAddress)).toEqual(addresses);
  });
});

it.each([
  ["https://example.com/a", true],
  ["http://Docs.EXAMPLE.com.:8080/", true],
  ["https://www.bücher.test/", true],
  ["https://notexample.com/", false],
  ["https://example.com.other.test/", false],
  ["https://example.com@other.test/example.com", false],
  ["ftp://example.com/", false],
  ["example.com", false],
])("isUnderDomains(%s) is %s", (url, expected) => {
  expect(
    isUnderDomains(
      url,
      ["Example.com", "*.bücher.test"].map((typed) => domain.parse(typed)),
    ),
  ).toBe(expected);
});
