import { type BrowserContextOptions, chromium, type Page } from "playwright-core";
import { expect, onTestFinished } from "vitest";
import { findChromium } from "../../../scripts/chromium.js";
import { oncePerFile } from "../../support/cleanup.js";

export const chromiumPath = findChromium();

const OFFLINE = [
  "--disable-quic",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

const browserOfFile = oncePerFile(() =>
  chromium.launch({ executablePath: chromiumPath, args: ["--disable-gpu", ...OFFLINE] }),
);

/** A new tab. A script error, a broken policy, a pop-up or a request to another origin fails the test. */
export async function openTab(origin: string, options: BrowserContextOptions = {}): Promise<Page> {
  const browser = await browserOfFile();
  const page = await browser.newPage({ locale: "en-US", reducedMotion: "reduce", ...options });
  const faults: string[] = [];
  page.setDefaultTimeout(20_000);
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("dialog", (dialog) => faults.push(`dialog: ${dialog.message()}`));
  page.on("console", (line) => /Content.Security.Policy/i.test(line.text()) && faults.push(line.text()));
  page.on("request", (request) => new URL(request.url()).origin !== origin && faults.push(request.url()));
  onTestFinished(async () => {
    await page.close();
    expect(faults).toEqual([]);
  });
  await page.goto(origin);
  return page;
}

/** What reaches past the screen's edge or scrolls sideways, apart from tables in a reply. */
export const overflowing = (page: Page) =>
  page.evaluate(() =>
    [...document.querySelectorAll("html, body *:not(.prose table, .prose table *)")]
      .filter((element) => {
        const scrolls =
          element.scrollWidth > element.clientWidth && getComputedStyle(element).overflowX === "auto";
        return scrolls || element.getBoundingClientRect().right > innerWidth;
      })
      .map((element) => `${element.tagName}.${element.className}`),
  );
