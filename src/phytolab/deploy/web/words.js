// The page's words, numbers and dates, in the reader's language.

import { choose, settings, site } from "./site.js";

export let language;
let plurals, numbers, days, moments;

export function speak(code) {
  choose({ language: code });
  adopt();
}

function adopt() {
  const wishes = [settings.language, ...navigator.languages.flatMap((code) => [code, code.split("-")[0]])];
  const matches = wishes.map((wish) =>
    site.languages.find(({ code }) => code.toLowerCase() === wish.toLowerCase()),
  );
  language = matches.find(Boolean) ?? site.languages[0];
  plurals = new Intl.PluralRules(language.code);
  numbers = new Intl.NumberFormat(language.code);
  days = new Intl.DateTimeFormat(language.code, { dateStyle: "medium" });
  moments = new Intl.DateTimeFormat(language.code, { dateStyle: "medium", timeStyle: "short" });
  Object.assign(document.documentElement, { lang: language.code, dir: language.direction });
  document.title = language.title;
}

// Where a word has plural forms, `total` picks one, or else `count`.
export function say(key, values = {}) {
  const forms = language.words[key];
  const text =
    typeof forms === "string" ? forms : (forms[plurals.select(values.total ?? values.count)] ?? forms.other);
  return text.replace(/\{(\w+)\}/g, (_, name) =>
    typeof values[name] === "number" ? numbers.format(values[name]) : isolated(values[name]),
  );
}

export const canSay = (key) => Object.hasOwn(language.words, key);

// A name that runs the other way must not pull the words beside it out of order.
const isolated = (text) => (language.direction === "rtl" ? `\u2068${text}\u2069` : text);

export const listed = (names) => new Intl.ListFormat(language.code).format(names.map(isolated));
export const day = (time) => days.format(time);
export const moment = (time) => moments.format(time);

export const megabytes = (bytes) =>
  (bytes / 1e6).toLocaleString(language.code, { minimumFractionDigits: 1, maximumFractionDigits: 1 });

// Rounded down, and never to a certainty that no model has.
export const percent = (probability) =>
  (Math.min(Math.floor(100 * probability), 99) / 100).toLocaleString(language.code, { style: "percent" });

// An amount's unit is not known, so three significant digits, or all of those before the point.
export const amount = (number) =>
  number.toLocaleString(
    language.code,
    Math.abs(number) < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 },
  );

adopt();
