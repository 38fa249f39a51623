import { reasonOf } from "../common/reason.ts";

const numbers = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });
const days = new Intl.DateTimeFormat(undefined, { dateStyle: "long" });
const times = new Intl.DateTimeFormat(undefined, { timeStyle: "medium" });
const moments = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

// Some locales write dates with direction marks, which the page would flag as hidden characters.
const plain = (text: string): string => text.replace(/\s/g, " ").replace(/\p{Cf}/gu, "");

export const number = (value: number): string => numbers.format(value);
export const count = (value: number, noun: string, plural = `${noun}s`): string =>
  `${number(value)} ${value === 1 ? noun : plural}`;
export const day = (timestamp: string): string => plain(days.format(new Date(timestamp)));
export const timeOfDay = (timestamp: string): string => plain(times.format(new Date(timestamp)));
export const moment = (timestamp: string): string => plain(moments.format(new Date(timestamp)));

export function size(bytes: number): string {
  if (bytes < 2 ** 10) return count(bytes, "byte");
  return bytes < 2 ** 20 ? `${number(bytes / 2 ** 10)} KiB` : `${number(bytes / 2 ** 20)} MiB`;
}

/** Turns one of the server's messages into a sentence. One that starts with an id or a path keeps its case. */
export function sentence(message: string): string {
  return message.replace(/^[a-z](?=[a-z]* )/, (first) => first.toUpperCase()).replace(/(?<![.?!])$/, ".");
}

export const explain = (error: unknown): string => sentence(reasonOf(error));
