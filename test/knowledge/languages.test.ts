import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { languagesOf } from "../../src/knowledge/search/language.js";
import { LANGUAGES, stemmerOf } from "../../src/knowledge/search/stemmers.js";
import { phrasesOf, termsOf } from "../../src/knowledge/search/terms.js";
import { writeFiles } from "../config/support.js";
import { botWith, GENERAL, HR, open } from "./support.js";

/** A sentence, and another form of one of its words. */
const SAMPLES = {
  ar: ["يجب على الموظفين تقديم الطلبات قبل نهاية الشهر.", "موظف"],
  da: ["Medarbejderne skal aflevere deres kvitteringer inden udgangen af måneden.", "kvitteringen"],
  de: ["Die Rechnungen werden am Ende des Monats verschickt.", "Rechnung"],
  el: ["Οι επιστροφές χρημάτων γίνονται μέσα σε πέντε ημέρες.", "επιστροφή"],
  es: ["Los pedidos se entregan en un plazo de cinco días.", "entregar"],
  fi: ["Laskut lähetetään asiakkaalle kuukauden lopussa.", "laskussa"],
  fr: ["Les commandes sont expédiées dans un délai de cinq jours.", "expédier"],
  hi: ["कर्मचारियों को महीने के अंत तक रसीदें जमा करनी होंगी।", "कर्मचारी"],
  hu: ["A számlákat minden hónap végén küldjük el az ügyfeleknek.", "ügyfelek"],
  hy: ["Աշխատակիցները պետք է ներկայացնեն հաշիվները մինչև ամսվա վերջ։", "հաշիվների"],
  it: ["Le fatture vengono spedite alla fine di ogni mese.", "spedire"],
  lt: ["Sąskaitos klientams siunčiamos kiekvieno mėnesio pabaigoje.", "sąskaitą"],
  ms: ["Pembayaran akan dikembalikan kepada pelanggan dalam lima hari kerja.", "bayar"],
  nl: ["De bestellingen worden binnen vijf werkdagen verzonden.", "bestelling"],
  no: ["Ansatte må levere reiseregningene sine innen utgangen av måneden.", "reiseregning"],
  pt: ["As encomendas são devolvidas ao armazém no fim do mês.", "devolver"],
  ro: ["Informațiile despre livrare sunt trimise la sfârșitul lunii.", "informația"],
  ru: ["Возврат денег за новые товары занимает пять дней.", "новый"],
  sr: ["Запослени морају да предају рачуне до краја месеца.", "рачуна"],
  sv: ["Beställningarna skickas från lagret inom fem arbetsdagar.", "beställning"],
  ta: ["ஊழியர்கள் மாத இறுதிக்குள் ரசீதுகளை சமர்ப்பிக்க வேண்டும்.", "ஊழியர்"],
  tr: ["IŞIKLARI her akşam ofisten çıkarken kapatmanız gerekiyor.", "ışıklar"],
} as const;

it("finds another form of a word in each language of one folder, from that word alone", async () => {
  const { knowledge, find } = open(
    botWith(Object.fromEntries(LANGUAGES.map((language) => [`${language}.txt`, SAMPLES[language][0]]))),
  );
  await knowledge.indexed();
  for (const language of LANGUAGES) {
    expect.soft(await find(SAMPLES[language][1]), language).toEqual([`${language}.txt`]);
  }
});

it("tells the language of each passage, and lends it to one that is too short", async () => {
  const [german, russian] = [SAMPLES.de[0], SAMPLES.ru[0]];
  expect(await languagesOf(["42", german, "We refund it within five days.", russian, "Да"])).toEqual([
    "de",
    "de",
    undefined,
    "ru",
    "ru",
  ]);
  expect(await languagesOf(["绿茶退款需要三天。"])).toEqual([undefined]);
});

it("still matches identifiers whole, and words that are typed without accents", async () => {
  const { knowledge, find } = open(
    botWith({
      "a.txt": "El error ERR_CONN_42 aparece durante la facturación de los pedidos.",
      "b.txt": "El error ERR_CONN_43 aparece después de 42 intentos fallidos.",
    }),
  );
  await knowledge.indexed();
  for (const query of ["ERR_CONN_42", "facturacion", "FACTURAS"]) {
    expect(await find(query), query).toEqual(["a.txt"]);
  }
  expect(await find("ERR_CONN_44")).toEqual([]);
});

it("does not favour the few documents in another language for a word that all share", async () => {
  const english = Array.from({ length: 30 }, (_, n) => [
    `en${n}.txt`,
    n < 10 ? "The server is in the basement of the office." : "Lunch is served at noon in the kitchen.",
  ]);
  const { knowledge, find } = open(
    botWith({
      ...Object.fromEntries(english),
      "de.txt": "Der Server steht im Keller und wird jeden Montag neu gestartet.",
    }),
  );
  await knowledge.indexed();
  expect((await find("server")).indexOf("de.txt")).toBe(10);
});

it("ranks the rare form of a common word below a word that is rare in any form", async () => {
  const common = Array.from({ length: 8 }, (_, n) => [
    `${n}.txt`,
    "Этот заказ будет доставлен завтра утром.",
  ]);
  const other = Array.from({ length: 8 }, (_, n) => [`x${n}.txt`, "Our kitchen is closed on Sundays."]);
  const { knowledge, find } = open(
    botWith({
      ...Object.fromEntries([...common, ...other]),
      "form.txt": "Этими заказами будет заниматься наш новый отдел.",
      "rare.txt": "Этот возврат будет оформлен завтра утром.",
    }),
  );
  await knowledge.indexed();
  expect(await find("возвраты с заказами", undefined, 1)).toEqual(["rare.txt"]);
});

it("finds no restricted, edited or deleted text by its stems", async () => {
  const folder = botWith({ "hr/a.txt": SAMPLES.ru[0], "z.txt": SAMPLES.ru[0] });
  const { knowledge, find } = open(folder);
  await knowledge.indexed();
  expect([await find("товаров", GENERAL), await find("товаров", HR)]).toEqual([
    ["z.txt"],
    ["hr/a.txt", "z.txt"],
  ]);
  rmSync(join(folder, "knowledge/hr"), { recursive: true });
  writeFiles(folder, { "knowledge/z.txt": "The office is closed on Sundays." });
  await knowledge.indexed();
  expect(await find("товаров", HR)).toEqual([]);
});

it("makes no syntax and no empty phrase of odd words, in any language", () => {
  const odd = `"a* NEAR( ـ ـــ ّ ́ _ __x ${"ler".repeat(400)} İ \0 \ud800 😀`;
  for (const stem of LANGUAGES.map(stemmerOf)) {
    expect(termsOf(odd, stem)).toMatch(/^[\p{L}\p{M}\p{N} ]+$/u);
    expect(phrasesOf(odd, stem).filter((phrase) => !/^"[\p{L}\p{M}\p{N} ]+"$/u.test(phrase))).toEqual([]);
  }
});
