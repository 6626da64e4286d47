// Everything here is public API. It must load no SDK, since every tool file imports it.
export { type Bot, type BotOptions, createBot } from "./app/create-bot.js";
export * from "./extensions.js";
