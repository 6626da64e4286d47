import { isDeepStrictEqual } from "node:util";
import type { Seen } from "../workplace.js";
import { demand, Refusal } from "./refusal.js";

/** Any Block Kit block, element or text object. */
export interface Block {
  type: string;
  text?: string | Block;
  verbatim?: boolean;
  elements?: Block[];
  element?: Block;
  fields?: Block[];
  options?: { text: Block; value: string }[];
  initial_option?: { text: Block; value: string };
  initial_value?: string;
  label?: Block;
  block_id?: string;
  action_id?: string;
  value?: string;
  max_length?: number;
  [other: string]: unknown;
}

export interface View {
  type: string;
  title: { text: string };
  submit?: object;
  callback_id?: string;
  private_metadata?: string;
  blocks: Block[];
}

export const MARKDOWN_LIMIT = 12_000;

type Step = NonNullable<Seen["steps"]>[number];

export const textOf = (node: string | Block | undefined): string =>
  typeof node === "object" ? textOf(node.text) : (node ?? "");

function within(what: string, size: number, max: number) {
  demand(size >= 1 && size <= max, "invalid_blocks", `${what}: ${size} is not within 1 to ${max}`);
}

function checkControl(element: Block) {
  within("action_id", element.action_id?.length ?? 0, 255);
  if (element.type === "button") {
    within("button text", textOf(element).length, 75);
    if (element.value !== undefined) within("button value", element.value.length, 2000);
    return;
  }
  demand(element.type === "static_select", "invalid_blocks", `unknown element ${element.type}`);
  within("options", element.options?.length ?? 0, 100);
  for (const option of element.options ?? []) {
    within("option text", textOf(option.text).length, 75);
    within("option value", option.value.length, 75);
  }
}

function checkInput(element: Block = { type: "missing" }) {
  const { type, options, initial_option: chosen, initial_value: value, max_length = 3000 } = element;
  if (type === "plain_text_input") {
    within("max_length", max_length, 3000);
    if (value !== undefined) within("initial_value", value.length, max_length);
    return;
  }
  demand(type === "static_select", "invalid_blocks", `unknown input ${type}`);
  checkControl(element);
  const isListed = !chosen || options?.some((option) => isDeepStrictEqual(option, chosen));
  demand(isListed, "invalid_blocks", "initial_option is none of the options");
}

function checkLeaves({ type, text, url, elements }: Block) {
  demand(text !== "" && elements?.length !== 0, "invalid_blocks", `an empty ${type}`);
  demand(type !== "link" || URL.canParse(String(url)), "invalid_blocks", `a link to ${url}`);
  elements?.forEach(checkLeaves);
}

function checkBlock(block: Block) {
  const elements = block.elements ?? [];
  switch (block.type) {
    case "markdown":
      return within("markdown block", textOf(block).trim().length, MARKDOWN_LIMIT);
    case "section":
      if (!block.fields) return within("section text", textOf(block).length, 3000);
      within("section fields", block.fields.length, 10);
      for (const field of block.fields) within("section field", textOf(field).length, 2000);
      return;
    case "context":
      within("context elements", elements.length, 10);
      for (const element of elements) within("context text", textOf(element).length, 3000);
      return;
    case "actions": {
      within("actions elements", elements.length, 25);
      elements.forEach(checkControl);
      const ids = new Set(elements.map((element) => element.action_id));
      return demand(ids.size === elements.length, "invalid_blocks", "an action_id is repeated");
    }
    case "rich_text":
      checkLeaves(block);
      return within("rich text", read([block]).text.length, MARKDOWN_LIMIT);
    case "header":
      return within("header text", textOf(block).length, 150);
    case "input":
      within("input label", textOf(block.label).length, 2000);
      return checkInput(block.element);
    default:
      demand(block.type === "divider", "invalid_blocks", `unknown block ${block.type}`);
  }
}

export function checkBlocks(blocks: Block[], max: number) {
  within("blocks", blocks.length, max);
  blocks.forEach(checkBlock);
  const ids = blocks.flatMap(({ block_id }) => block_id ?? []);
  for (const id of ids) within("block_id", id.length, 255);
  demand(new Set(ids).size === ids.length, "invalid_blocks", "a block_id is repeated");
  const markdown = blocks.filter((block) => block.type === "markdown").map(textOf);
  const size = markdown.join("").length;
  demand(size <= MARKDOWN_LIMIT, "msg_blocks_too_long", `${size} characters of Markdown in one message`);
  // Slack turns each heading into a block of its own, and counts again. No document warns of it.
  const headings = markdown.join("\n").match(/^#{1,6} /gm)?.length ?? 0;
  const hasLongTable = /(?:^\|.*\n){101}\|/m.test(markdown.join("\n"));
  demand(blocks.length + headings <= max && !hasLongTable, "invalid_blocks", "");
}

/** For each block that Slack stores, whether it is rich text. Headings and tables become other blocks. */
const richness = (blocks: Block[]) =>
  blocks.flatMap((block) => {
    if (block.type !== "markdown") return block.type === "rich_text";
    const pieces = textOf(block)
      .trim()
      .split(/\n{2,}/);
    return pieces.map((piece) => !/^(?:#{1,6} .*$|\|.*\n\|[-:| ]+\n)/.test(piece));
  });

/** An update must leave some rich text in a message that holds nothing else. */
export function checkReplacement(held: Block[] = [], sent: Block[] = []) {
  const isGuarded = held.length > 0 && sent.length > 0 && richness(held).every(Boolean);
  if (isGuarded && !richness(sent).some(Boolean)) throw new Refusal("block_mismatch");
}

export const escapeText = (text: string) =>
  text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

export const unescapeText = (text: string) =>
  text.replaceAll("\u200b", "").replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&amp;", "&");

/** Assumes the worst where Slack is silent: tokens ping inside code too, and so does a bare "@here". */
export function pingsIn(text: string, { bareWords }: { bareWords: boolean }): string[] {
  const pings = [...text.matchAll(/<(?:@|!subteam\^)([A-Z0-9]+)(?:\|[^>]*)?>/g)].map(([, id]) => `${id}`);
  const token = /<!(?:here|channel|everyone|group)(?:\|[^>]*)?>/i.test(text);
  const word = bareWords && /(?<![\w/])@(?:here|channel|everyone)\b/.test(text);
  return token || word ? [...pings, "everyone"] : pings;
}

export interface Reading {
  text: string;
  pings: string[];
  /** By label, as a `block_actions` payload would report each. */
  actions: [string, object][];
}

export function read(blocks: Block[]): Reading {
  const pings: string[] = [];
  const actions: Reading["actions"] = [];
  const visit = (node: Block): string => {
    const { type, action_id, value } = node;
    if (type === "button") actions.push([textOf(node), { type, action_id, value }]);
    for (const option of node.options ?? []) {
      actions.push([textOf(option.text), { type, action_id, selected_option: option }]);
    }
    if (action_id) return "";
    if (type === "markdown" || type === "mrkdwn") {
      pings.push(...pingsIn(textOf(node), { bareWords: !node.verbatim }));
      // A context block has no lists, so one is written with bullets.
      return unescapeText(type === "mrkdwn" ? textOf(node).replace(/^• /gm, "- ") : textOf(node));
    }
    if (type === "user") {
      pings.push(String(node.user_id));
      return `<@${node.user_id}>`;
    }
    if (type === "channel") return `<#${node.channel_id}>`;
    if (typeof node.text === "string") return node.text;
    const children = [node.text ?? [], node.fields ?? [], node.elements ?? []].flat();
    return children.map(visit).join(type.startsWith("rich_text_") || type === "actions" ? "" : "\n");
  };
  return { text: blocks.map(visit).filter(Boolean).join("\n"), pings, actions };
}

const visible = (text = "") => text.replaceAll("\u200b", "");

/** The steps of a checklist, as a reader would take them from its lines. */
export function stepsIn([first]: Block[]): Step[] {
  const lines = visible(first && read([first]).text).matchAll(/\n\S+ (.*) \((\w+)\)$/gm);
  return Array.from(lines, ([, title, status]) => ({ title, status }) as Step);
}

/** Slack does not hand Markdown blocks back: it stores them as rich text. */
export function asStored(block: Block): Block {
  if (block.type !== "markdown") return block;
  const elements = textOf(block)
    .split(/<@(\w+)>/)
    .map((piece, index) =>
      index % 2 ? { type: "user", user_id: piece } : { type: "text", text: unescapeText(piece) },
    );
  return { type: "rich_text", elements: [{ type: "rich_text_section", elements }] };
}
