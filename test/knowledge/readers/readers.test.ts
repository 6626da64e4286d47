import iconv from "iconv-lite";
import { describe, expect, it } from "vitest";
import { readApart } from "../../../src/knowledge/readers/apart.js";
import { characterMap } from "../../../src/knowledge/readers/character-maps.js";
import { isReadable, MAX_FILE_BYTES, readDocument, toText } from "../../../src/knowledge/readers/index.js";
import { makeDocx, makePdf } from "../../support/documents.js";

const read = (name: string, content: string | Uint8Array, mimeType?: string) =>
  readDocument(name, typeof content === "string" ? Buffer.from(content) : content, mimeType);
const textOf = async (...file: Parameters<typeof read>) => toText(await read(...file));
const refusal = (reason: string) => ({ name: "RefusedError", message: expect.stringContaining(reason) });

describe("types", () => {
  it.each([
    ["NOTES.MD", undefined, true],
    ["docs/README", undefined, true],
    ["app.log.1", undefined, true],
    ["main.ts", "video/mp2t", true],
    ["export", "application/ld+json; charset=utf-8", true],
    ["photo.png", "image/png", false],
    ["letter.rtf", "text/rtf", false],
    [".env", "not a type", false],
    ["pdf", undefined, false],
  ])("%s as %s is readable: %s", (name, mimeType, expected) => {
    expect(isReadable(name, mimeType)).toBe(expected);
  });

  it("goes by a file's extension, but by a page's type", async () => {
    expect(await textOf("A.CSV", "a,b\n1,2", "application/vnd.ms-excel")).toBe("a: 1 | b: 2");
    expect(await textOf("https://example.com/a.md", "<p>Hi</p>", "text/html")).toBe("Hi");
  });

  it.each([
    ["a.odt is of an unsupported type", makeDocx(["Hi"])],
    ["a.txt holds binary data", makePdf(["Hi"])],
    ["b.txt holds binary data", Uint8Array.from({ length: 4096 }, (_, n) => n * 7)],
    ["c.txt is empty", ""],
    ["d.txt is too large", new Uint8Array(MAX_FILE_BYTES + 1)],
    ["a.html has no text", "<script>render()</script>"],
    ["a.pdf is damaged", makePdf(["Hi"]).subarray(0, 60)],
    ["b.pdf is protected by a password", makePdf(["Hi"], { locked: true })],
    ["a.docx is damaged", "Not a zip"],
    ["b.docx is protected by a password", officeFile("EncryptedPackage")],
    ["c.docx is in Word's old .doc format", officeFile("WordDocument")],
  ])("refuses: %s", async (reason, content) => {
    await expect(read(reason.split(" ")[0], content)).rejects.toMatchObject(refusal(reason));
  });

  function officeFile(stream: string) {
    return Buffer.concat([Buffer.from("d0cf11e0a1b11ae1", "hex"), Buffer.from(stream, "utf16le")]);
  }
});

describe("RAG: file encoding", () => {
  it.each([
    ["utf-8", false],
    ["utf-8", true],
    ["utf-16le", true],
    ["utf-16be", true],
  ])("reads a Korean price list in %s, with a byte-order mark: %s", async (encoding, addBOM) => {
    const bytes = iconv.encode("상품\t가격\r\n사과\t1000\r\n", encoding, { addBOM });
    expect(await textOf("prices.csv", bytes)).toBe("상품: 사과 | 가격: 1000");
  });

  it.each([
    "It’s “3 €” at the café",
    "Il negozio è aperto",
    "José Müller, Søren Muñoz",
    "Það er opið á þriðjudögum",
  ])("reads Windows-1252, alone or after much English: %s", async (words) => {
    for (const text of [words, `${"Returns take a month.\n".repeat(5000)}${words}`]) {
      expect((await textOf("a.txt", iconv.encode(text, "windows-1252"))).slice(-words.length)).toBe(words);
    }
  });

  it.each([
    ["windows-1250", "Zwrot pieniędzy następuje w ciągu trzech dni"],
    ["windows-1251", "Возврат товара в течение месяца"],
    ["shift_jis", "返品は三十日以内です"],
    ["gbk", "退货必须在三十天内完成"],
    ["euc-kr", "상품 가격"],
  ])("reads %s where a header or the page names it", async (charset, words) => {
    expect(await textOf("a.txt", iconv.encode(words, charset), `text/plain; charset=${charset}`)).toBe(words);
    expect(await textOf("a.html", iconv.encode(`<meta charset="${charset}">${words}`, charset))).toBe(words);
  });

  it("believes a declared charset, unless the text is plainly UTF-8", async () => {
    const page = '<meta charset="windows-1251"><p>я</p>';
    expect(await textOf("a.html", iconv.encode(page, "windows-1251"))).toBe("я");
    expect(await textOf("a.html", page)).toBe("я");
    expect(await textOf("a.txt", iconv.encode("я", "koi8-r"), "text/plain; charset=KOI8-R")).toBe("я");
  });

  it("tells a stray zero byte from UTF-16 with no mark", async () => {
    expect(await textOf("a.txt", "Tea from Köln\0")).toBe("Tea from Köln");
    expect(await textOf("a.txt", "Teas from Köln\0")).toBe("Teas from Köln");
    await expect(read("a.txt", Buffer.from("Tea from Köln", "utf16le"))).rejects.toMatchObject(
      refusal("save it as UTF-8"),
    );
  });

  it.each([
    ["windows-1250", "Zwrot pieniędzy następuje w ciągu trzech dni, jeśli towar został odesłany"],
    ["windows-1254", "Şifre değiştirme için bir bağlantı gönderilir ve bu bağlantı bir saat geçerlidir"],
    ["windows-1251", "Возврат товара возможен в течение тридцати дней после покупки"],
    ["windows-1253", "Οι επιστροφές γίνονται δεκτές μέσα σε τριάντα ημέρες από την αγορά"],
    ["cp932", "返品は三十日以内です。領収書を持ってきてください"],
    ["gbk", "退货必须在三十天内完成，请保留收据"],
    ["big5", "退貨必須在三十天內完成，請保留收據"],
    ["cp949", "상품 가격, 사과 1000, 배송은 이틀 걸립니다"],
  ])("reads %s that nothing names", async (encoding, words) => {
    expect(await textOf("a.txt", iconv.encode(words, encoding))).toBe(words);
  });

  it("reads a log that was cut inside a character", async () => {
    const line = "配送が遅れています。確認してください";
    expect(await textOf("app.log", Buffer.from(`${line}。`).subarray(0, -1))).toBe(`${line}\uFFFD`);
  });

  it("reads a coloured log", async () => {
    expect(await textOf("app.log", "\x1b[31mERROR\x1b[0m 配送が遅れています")).toBe(
      "ERROR 配送が遅れています",
    );
  });
});

describe("Markdown", () => {
  it("follows headings, but none in code or quotes", async () => {
    const code = "```sh\n# not a heading\n```\n> # nor this";
    const source = `Intro\r\n# Shop\r\n## *Returns* &amp; [more](x) {#r}\r\n${code}\n\nPost\n----\nSlow\n# Empty`;
    expect(await read("a.md", source)).toEqual({
      sections: [
        { headings: [], text: "Intro" },
        { headings: ["Shop", "Returns & more"], text: code },
        { headings: ["Shop", "Post"], text: "Slow" },
        { headings: ["Empty"], text: "Empty" },
      ],
    });
  });

  it.each([
    ['title: "Returns"\nurl: https://example.com/r', { title: "Returns", url: "https://example.com/r" }],
    ["title: Help: returns\ntags: [a\nurl: javascript:alert(1)", { title: "Help: returns" }],
    ["title: >-\n  Two\n  lines\nurl: /relative", { title: "Two lines" }],
    ["\ntitle: Returns\n\ntags: [a]", { title: "Returns" }],
    ["title: 1.10", { title: "1.10" }],
  ])("reads the front matter %j", async (yaml, fields) => {
    const document = await read("a.md", `\uFEFF---\n${yaml}\n---\nText`);
    expect(document).toEqual({ ...fields, sections: [{ headings: [], text: "Text" }] });
  });

  it("keeps prose that stands between two rules", async () => {
    expect(await textOf("a.md", "---\n\nKeep me\n\n---\nText")).toContain("Keep me");
    expect(await textOf("a.md", "---\nNote: closed\n\nAsk Ann\n\n---\nText")).toContain(
      "Note: closed\n\nAsk Ann",
    );
  });
});

describe("HTML", () => {
  it("keeps what a reader sees, and where links lead", async () => {
    const html = `<title>Help &amp; more</title><style>p {}</style><nav><a href="/">Home</a></nav>
      <h1>Returns<a href="#r">¶</a></h1><p>Use <b>the</b>\n <a href="form">form</a>.<br>10<sup>3</sup> <img alt="kg">
      <p hidden>Secret</p><script>run()</script><a href="javascript:run()">Go</a>
      <h2>Steps</h2><ol start=2><li>Pack<ul><li>Tape</ul><li><p>Send</ol><pre>a\n  b</pre>`;
    expect(await read("https://example.com/help/", html, "text/html")).toEqual({
      title: "Help & more",
      sections: [
        { headings: ["Returns"], text: "Use the form (https://example.com/help/form).\n10^3 kg\n\nGo" },
        { headings: ["Returns", "Steps"], text: " 2. Pack\n    - Tape\n\n 3. Send\n\n```\na\n  b\n```" },
      ],
    });
  });

  it.each([
    [
      "<tr><th rowspan=2>Item<th colspan=2>Price<tr><th>Net<th>Gross<tr><td rowspan=2>Tea<td>1<td>2<tr><td>3<td>4",
      "Item: Tea | Price Net: 1 | Price Gross: 2\nItem: Tea | Price Net: 3 | Price Gross: 4",
    ],
    ["<caption>Hours</caption><tr><th>Mon<td>9<tr><th>Tue<td>10", "Hours\nMon | 9\nTue | 10"],
    ["<tr><td><h1>Layout</h1>Left<td>Right", "# Layout\n\nLeft\n\nRight"],
  ])("reads the table %s", async (rows, expected) => {
    expect(await textOf("a.html", `<table>${rows}</table>`)).toBe(expected);
  });
});

it.each([
  ['<p style="color: red; DISPLAY: none">a</p><b aria-hidden="true">b</b><ul><li hidden>c<li>d</ul>', "- d"],
  ['<div role="tabpanel" hidden>Tab</div><div hidden="until-found">Answer</div>', "Tab\n\nAnswer"],
  [
    '<base href="https://example.com/a/"><a href="b">B</a> <a href="#c">C</a>',
    "B (https://example.com/a/b) C",
  ],
  ['<a href="mailto:ann@example.com">ann@example.com</a>', "ann@example.com"],
  ['<ul><li><h2><a href="/tea">Tea</a></h2>Hot</ul>', "# Tea\n\nHot"],
  ["<p># Not a heading&#0;</p><pre>a&#0;</pre>", "# Not a heading\uFFFD\n\n```\na\uFFFD\n```"],
])("reads the HTML %s", async (html, expected) => {
  expect(await textOf("a.html", html)).toBe(expected);
});

it("refuses HTML that nests too deeply to read", async () => {
  await expect(read("a.html", `${"<div>".repeat(20_000)}x`)).rejects.toMatchObject(refusal("is damaged"));
});

it("marks text that is struck out", async () => {
  expect(await textOf("a.html", "<del>50</del><ins>30</ins>,<s> </s><s>9</s>8")).toBe("~~50~~30, ~~9~~8");
});

it("flattens HTML lists that nest without end", async () => {
  const lines = (await textOf("a.html", "<ul><li>x".repeat(300))).split("\n");
  expect([lines.length, lines.at(-1)]).toEqual([300, `${"  ".repeat(10)}x`]);
});

describe("CSV", () => {
  it.each([
    ["item;price\nTea;1,5\nJam;2,5", "item: Tea | price: 1,5\nitem: Jam | price: 2,5"],
    ["Tea;1,5\nJam;2,5", "Tea | 1,5\nJam | 2,5"],
    ["Größe;netto;brutto\nM;1,5;2,5 €", "Größe: M | netto: 1,5 | brutto: 2,5 €"],
    ["name\tnote\nLee, Ann\ta;b", "name: Lee, Ann | note: a;b"],
    [
      `Account\nday;to;by;sum;left\n${"1;a;b;-1,5;1.200,5\n".repeat(3)}`,
      `Account\n${"\nday: 1 | to: a | by: b | sum: -1,5 | left: 1.200,5".repeat(3)}`,
    ],
    ["sep=|\r\nitem|note\r\nTea|a,b;c", "item: Tea | note: a,b;c"],
    ["Prices,,\nAs of,May,\n,,\nitem,size,price\nTea,,1", "Prices\nAs of | May\n\nitem: Tea | price: 1"],
    ['item, note\nTea, "Hot,\n""very"" hot"', 'item: Tea | note: Hot, "very" hot'],
    ['item,size\nPipe,5" wide,spare\nNut,1', 'item: Pipe | size: 5" wide | spare\nitem: Nut | size: 1'],
    [",item,2024\n0,Tea,007", "0 | item: Tea | 2024: 007"],
    ["Tea,1\nJam,2", "Tea | 1\nJam | 2"],
    ["name\nLee, Ann\nBo", "name\nLee, Ann\nBo"],
    ['a,b\n"never closed,1\n2,3', 'a,b\n"never closed,1\n2,3'],
  ])("reads %j", async (csv, expected) => {
    expect(await textOf("a.csv", csv)).toBe(expected);
  });
});

describe("PDF", () => {
  it("reads by page, and leaves the caller's bytes alone", async () => {
    const bytes = makePdf(["Café\nhours\n\nOpen (late)", "", "End"], { title: "Handbook" });
    expect(await read("A.PDF", bytes)).toEqual({
      title: "Handbook",
      sections: [
        { headings: [], page: 1, text: "Café\nhours\n\nOpen (late)" },
        { headings: [], page: 3, text: "End" },
      ],
    });
    expect(bytes.toString("latin1", 0, 4)).toBe("%PDF");
  });

  it("reads a filled-in form, and ignores a title that a program made up", async () => {
    const bytes = makePdf(["Claim"], { title: "Microsoft Word - Doc1", fields: { Name: "Ann", Phone: "" } });
    expect(await read("a.pdf", bytes)).toEqual({
      sections: [{ headings: [], page: 1, text: "Claim\nName: Ann" }],
    });
  });

  it("RAG: scanned PDF: names the file and says that it has no text", async () => {
    await expect(read("scan.pdf", makePdf(["", ""]))).rejects.toMatchObject(refusal("scan.pdf has no text"));
  });

  it("says so when only the cover of a scan has text", async () => {
    expect(await textOf("a.pdf", makePdf(["Contract", "", ""]))).toBe(
      "[Page 1]\n\nContract\n\n(Most pages of this PDF have no text: they may be scans.)",
    );
  });

  it.each([
    ["STSong-Light", "GB1", "UniGB-UCS2-H", "utf-16be", "退款需要三天"],
    ["SimSun", "GB1", "GBK-EUC-H", "gbk", "退款需要三天"],
    ["MSung-Light", "CNS1", "ETen-B5-H", "big5", "退貨說明"],
    ["HeiseiMin-W3", "Japan1", "90ms-RKSJ-H", "shift_jis", "返品について"],
    ["HYSMyeongJo-Medium", "Korea1", "UniKS-UCS2-H", "utf-16be", "환불안내"],
  ])("reads %s, which is not embedded", async (name, ordering, encoding, charset, words) => {
    const system = `/CIDSystemInfo<</Registry(Adobe)/Ordering(${ordering})/Supplement 2>>`;
    const descendant = `<</Subtype/CIDFontType0/BaseFont/${name}${system}/FontDescriptor<</FontName/${name}/Flags 6>>>>`;
    const font = `/Subtype/Type0/BaseFont/${name}/Encoding/${encoding}/DescendantFonts[${descendant}]`;
    const page = Buffer.from(`BT /F 12 Tf 72 720 Td <${iconv.encode(words, charset).toString("hex")}> Tj ET`);
    expect(await textOf("a.pdf", makePdf([page], { font }))).toBe(`[Page 1]\n\n${words}`);
  });

  it("takes a character map by its name, and never by a path", async () => {
    expect(await characterMap("GBK-EUC-H.bcmap")).toBeInstanceOf(Uint8Array);
    for (const name of ["../package.json", "../cmaps/GBK-EUC-H.bcmap", "LICENSE", "Unknown.bcmap"]) {
      expect(await characterMap(name)).toBeUndefined();
    }
  });

  it.each(["Identity-H", "90ms-RKSJ-H"])("refuses a %s font that maps to no text", async (encoding) => {
    const descendant = "<</Subtype/CIDFontType2/BaseFont/X/FontDescriptor<</FontName/X/Flags 4>>>>";
    const font = `/Subtype/Type0/BaseFont/X/Encoding/${encoding}/DescendantFonts[${descendant}]`;
    const bytes = makePdf(["\0\x01\0\x02\0\x03\0\x04"], { font });
    await expect(read("a.pdf", bytes)).rejects.toMatchObject(refusal("text cannot be extracted"));
  });
});

describe("DOCX", () => {
  it("reads the title, headings and tables", async () => {
    const bytes = makeDocx([
      { style: "Title", text: "Q&A" },
      { style: "Heading 1", text: "Shop" },
      { style: "Heading 2", text: "Prices" },
      "<b> is text",
      [
        ["Item", "Price"],
        ["Tea", "3"],
      ],
    ]);
    expect(await read("a.docx", bytes)).toEqual({
      title: "Q&A",
      sections: [
        { headings: [], text: "Q&A" },
        { headings: ["Shop", "Prices"], text: "<b> is text\n\nItem: Tea | Price: 3" },
      ],
    });
  });

  it.each([
    [40 * 2 ** 20, "zip bomb"],
    [100, "is damaged"],
  ])("unpacks no more than a declared size of %d", async (size, reason) => {
    const bytes = makeDocx([Array.from({ length: 50_000 }, (_, n) => n).join()]);
    bytes.writeUInt32LE(size, bytes.lastIndexOf("PK\x01\x02") + 24);
    await expect(read("a.docx", bytes)).rejects.toMatchObject(refusal(reason));
  });
});

describe("reading apart", { timeout: 90_000 }, () => {
  const { signal } = new AbortController();
  const pdf = makePdf(["Hello"]);

  it("gives the same document or the same refusal", async () => {
    const [good, bad] = await Promise.allSettled([
      readApart("a.pdf", pdf, undefined, signal),
      readApart("a.txt", new Uint8Array(100_000), undefined, signal),
    ]);
    expect(good).toMatchObject({ value: await read("a.pdf", pdf) });
    expect(bad).toMatchObject({ reason: refusal("a.txt holds binary data") });
  });

  it.each([
    [{ timeMs: 1 }, "a.pdf takes more than 0.001 s"],
    [{ memoryMb: 8 }, "more than 8 MB of memory"],
  ])("ends the thread at the limit %j", async (limits, reason) => {
    await expect(readApart("a.pdf", pdf, undefined, signal, limits)).rejects.toMatchObject(refusal(reason));
  });

  it("stops when aborted", async () => {
    const stop = new AbortController();
    const reading = readApart("a.pdf", pdf, undefined, stop.signal);
    stop.abort("stopped");
    await expect(reading).rejects.toBe("stopped");
  });
});
