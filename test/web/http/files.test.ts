import { once } from "node:events";
import { request } from "node:http";
import { json } from "node:stream/consumers";
import { afterEach, describe, expect, it, vi } from "vitest";
import { ToolFile } from "../../../src/index.js";
import { transcriptJournal } from "../../../src/web/transcript/entries.js";
import { ownAccounts, SECRET } from "../../support/own-accounts.js";
import { call, STORES, until } from "../../support/scene.js";
import { lookupTool } from "../../support/tools.js";
import { type Item, stageWeb, TOKEN } from "./support.js";

const authorization = `Bearer ${TOKEN}`;
const CSV = "\ufeffcity\r\nZürich\r\n";
const LONGEST_INLINE = "é".repeat(65_536);
const LATIN = Buffer.from("city\r\nZürich\r\n", "latin1");
const BYTES = Uint8Array.from({ length: 256 }, (_, index) => index);
const PNG = Buffer.from("\x89PNG\r\n\x1a\n", "latin1");
const filesIn = (entries: Item[]) => entries.filter(({ type }) => type === "file");
afterEach(() => vi.useRealTimers());

async function open(options: Parameters<typeof stageWeb>[0] = {}) {
  const scene = await stageWeb(options);
  const at = (path: string) =>
    new URL(`/api/conversations/${path}`, String(scene.logs.findLast(({ msg }) => msg === "listening")?.url));
  const get = (path: string) => fetch(at(path), { headers: { authorization } });
  async function upload(parts: [string, string | File][], headers = {}) {
    const body = new FormData();
    for (const [name, value] of parts) body.append(name, value);
    const response = await fetch(at("demo/messages?wait=20"), {
      method: "POST",
      body,
      headers: { authorization, ...headers },
    });
    return { status: response.status, ...(await response.json()) };
  }
  return { ...scene, at, get, upload, demo: scene.conversation("demo") };
}

describe("a tool's files", () => {
  async function made() {
    const files = [
      new ToolFile("売上.csv", CSV),
      new ToolFile("a.png", PNG),
      new ToolFile("b.svg", "<svg/>"),
      new ToolFile("fits.txt", LONGEST_INLINE),
      new ToolFile("long.txt", `${LONGEST_INLINE}!`),
      new ToolFile("latin.csv", LATIN),
    ];
    const scene = await open({ tools: [lookupTool({ execute: () => files })] });
    scene.script(call("lookup", { order: 1 }), "Done.");
    return { ...scene, files: filesIn((await scene.demo.say("alice", "export")).entries) };
  }

  it("are handles in the store unless short texts, and a text file has its text wherever its entry is read", async () => {
    const { files, demo, store } = await made();
    expect(files).toMatchObject([
      { name: "売上.csv", mimeType: "text/csv", text: CSV },
      { name: "a.png", mimeType: "image/png", bytes: PNG.length, text: "", textOmitted: true },
      { name: "b.svg" },
      { name: "fits.txt", text: LONGEST_INLINE },
      { name: "long.txt", text: `${LONGEST_INLINE}!` },
      { name: "latin.csv", text: "", textOmitted: true },
    ]);
    expect(JSON.stringify(files)).not.toContain("blob");
    const { id, entries } = await demo.read();
    expect(filesIn(entries)).toEqual(files);
    const { events } = await demo.follow();
    await until(() => expect(filesIn(events)).toEqual(files));
    expect(filesIn((await demo.read("fileText=false")).entries)[0]).toMatchObject({
      text: "",
      textOmitted: true,
    });
    expect(JSON.stringify(await store().readJournal(transcriptJournal(id)))).not.toContain("é!");
  });

  it("download with the token, never as a page, and only from their conversation until it is reset", async () => {
    const { files, get, at, demo } = await made();
    const [csv, png, svg, , , latin] = await Promise.all(files.map(({ key }) => get(`demo/files/${key}`)));
    expect(Buffer.from(await csv.arrayBuffer())).toEqual(Buffer.from(CSV));
    expect(Buffer.from(await png.arrayBuffer())).toEqual(PNG);
    expect(Buffer.from(await latin.arrayBuffer())).toEqual(LATIN);
    expect([png, svg].map(({ headers }) => headers.get("content-type"))).toEqual([
      "image/png",
      "application/octet-stream",
    ]);
    expect(Object.fromEntries(csv.headers)).toMatchObject({
      "content-disposition": `attachment; filename="__.csv"; filename*=UTF-8''%e5%a3%b2%e4%b8%8a.csv`,
      "x-content-type-options": "nosniff",
      "cache-control": "no-store",
    });
    const path = `files/${files[0].key}`;
    expect((await fetch(at(`demo/${path}`))).status).toBe(401);
    expect((await get(`other/${path}`)).status).toBe(404);
    await demo.say("alice", "reset");
    expect((await get(`demo/${path}`)).status).toBe(404);
  });

  it("say so once they have expired, but a short text lasts as long as its entry", async () => {
    const scene = await made();
    await scene.stop();
    vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 49 * 3_600_000, shouldAdvanceTime: true });
    await scene.restart();
    await until(async () =>
      expect(await (await scene.get(`demo/files/${scene.files[4].key}`)).json()).toMatchObject({
        error: { code: "not_found", message: expect.stringContaining("no longer kept") },
      }),
    );
    const { entries } = await scene.client().conversation("demo").read();
    expect(filesIn(entries).map(({ text }) => text)).toEqual([CSV, "", "", LONGEST_INLINE, "", ""]);
    expect(filesIn(entries)[4].textOmitted).toBe(true);
    expect(await (await scene.get(`demo/files/${scene.files[3].key}`)).text()).toBe(LONGEST_INLINE);
  });
});

describe("a private turn's files", () => {
  const LONG = SECRET.repeat(30_000);

  async function made() {
    const accounts = ownAccounts();
    accounts.work.my_issues = () => [new ToolFile("short.txt", SECRET), new ToolFile("long.txt", LONG)];
    const lookup = lookupTool({
      execute: async (_args, { attachments }) => new ToolFile("copy.bin", await attachments[0].read()),
    });
    const scene = await open({ ...accounts, tools: [lookup], env: { ERRAND_SECRET_KEY: "k".repeat(44) } });
    const commits = vi.spyOn(scene.store(), "commit");
    scene.script(call("tracker__my_issues"), "Done.");
    return { ...scene, commits, files: filesIn((await scene.demo.say("alice", "export mine")).entries) };
  }

  it("are given only to whoever names their person", async () => {
    const { files, get, demo } = await made();
    expect(files).toMatchObject(
      [SECRET, LONG].map((text) => ({ text, onlyFor: "web:alice", private: true })),
    );
    for (const { key, text } of files) {
      expect(await (await get(`demo/files/${key}?person=Alice`)).text()).toBe(text);
      for (const query of ["", "person=bob"])
        expect((await get(`demo/files/${key}?${query}`)).status).toBe(404);
    }
    expect(filesIn((await demo.read("person=alice")).entries)).toEqual(files);
    expect(filesIn((await demo.read("person=bob")).entries)).toEqual([]);
  });

  it("are sealed in the store, as are later uploads, and the routes open them", async () => {
    const scene = await made();
    scene.script(call("lookup", { order: 1 }), "Done.");
    const { entries } = await scene.upload([
      ["person", "alice"],
      ["files", new File([BYTES], "b.bin")],
    ]);
    const copy = await scene.get(`demo/files/${filesIn(entries)[0].key}`);
    expect(new Uint8Array(await copy.arrayBuffer())).toEqual(BYTES);

    const commits = scene.commits.mock.calls.map(([commit]) => commit);
    const blobs = commits.filter(({ conversationId }) => conversationId.includes("-blob-"));
    expect(blobs.map(({ state }) => Object.keys(state))).toEqual(Array(4).fill(["sealed"]));
    expect(JSON.stringify(commits)).not.toContain(SECRET);
  });
});

describe("uploads", () => {
  it.each(STORES)("are stored once, and read by another replica, on %s", async (store) => {
    const lookup = lookupTool({
      execute: async (_args, { attachments }) => new ToolFile("copy.bin", await attachments[1].read()),
    });
    const scene = await open({ store, tools: [lookup] });
    scene.script("Got them.", call("lookup", { order: 1 }), "Done.");
    const send = () =>
      scene.upload(
        [
          ["person", "alice"],
          ["text", "a\nb"],
          ["files", new File([CSV], "売上.CSV")],
          ["files", new File([BYTES], "b.bin")],
        ],
        { "idempotency-key": "k" },
      );
    const first = await send();
    expect(first.entries[0]).toMatchObject({
      text: "a\nb",
      files: [
        { name: "売上.CSV", mimeType: "text/csv" },
        { name: "b.bin", bytes: 256 },
      ],
    });
    const used = async () =>
      (await scene.store().count(`blobs:${(await scene.demo.read()).id}`, 0, 86_400_000)).total;
    const before = await used();
    expect(await send()).toEqual(first);
    expect([before > 0, await used()]).toEqual([true, before]);

    await scene.restart();
    const [copy] = filesIn((await scene.client().conversation("demo").say("alice", "copy it")).entries);
    expect(new Uint8Array(await (await scene.get(`demo/files/${copy.key}`)).arrayBuffer())).toEqual(BYTES);
  });

  it("that are wrong get the cause, and store no message", async () => {
    const { upload, ask, demo } = await open();
    const file = new File(["x"], "a.txt");
    for (const [parts, status, message] of [
      [[], 400, "text must be"],
      [[["file", file]], 400, "Use files"],
      [[["files", "a.txt"]], 400, "must be a file"],
      [
        [
          ["files", file],
          ["txt", "hi"],
        ],
        400,
        "no field txt",
      ],
      [Array(11).fill(["files", file]), 413, "at most 10 files"],
    ] as [[string, string | File][], number, string][]) {
      expect(await upload([["person", "alice"], ...parts])).toMatchObject({
        status,
        error: { message: expect.stringContaining(message) },
      });
    }
    for (const body of [
      "nonsense",
      '--b\r\nContent-Disposition: form-data; name="files"; filename="a"\r\n\r\ncut',
    ]) {
      const answer = await ask("/api/conversations/demo/messages", body, {
        "content-type": "multipart/form-data; boundary=b",
      });
      expect(answer.body.error.message).toContain("not valid multipart");
    }
    expect((await demo.read()).entries).toEqual([]);
  });

  it.each([
    ["50 MB", { "content-length": "50000001" }, 0],
    ["a.csv is over the limit of 20 MB", {}, 20_100_000],
  ])("are refused with %j before the body ends", async (message, length, bytes) => {
    const { at } = await open();
    const headers = { authorization, "content-type": "multipart/form-data; boundary=b", ...length };
    const sending = request(at("demo/messages"), { method: "POST", headers, agent: false }).on(
      "error",
      () => {},
    );
    sending.write('--b\r\nContent-Disposition: form-data; name="files"; filename="a.csv"\r\n\r\n');
    sending.write(Buffer.alloc(bytes));
    const [response] = await once(sending, "response");
    expect(await json(response)).toMatchObject({
      error: { code: "too_large", message: expect.stringContaining(message) },
    });
    sending.destroy();
  });
});
