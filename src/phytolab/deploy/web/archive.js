// The history as a set of photos with a label table, which `fit` and `evaluate` read.

import { grouped, isAnswered, statusOf } from "./findings.js";
import { findPictures } from "./history.js";
import { classesOf, targetOf } from "./targets.js";
import { zip } from "./zip.js";

const FORMAT = 1; // of the header that phytolab.data.index.review_header reads
const AT_ONCE = 20; // pictures in memory
const FOLDS = 5; // of `fit`, which needs each class in as many groups

const dayOf = (time) =>
  new Date(time - 60_000 * new Date(time).getTimezoneOffset()).toISOString().slice(0, 10);

// With a time of day in their names, photos that were chosen together would be grouped as one burst.
const pathOf = ({ id, time }) => `photos/${dayOf(time)}-${id}.jpg`;

export async function archiveOf(checks, onProgress) {
  const date = new Date();
  const oldestFirst = [...checks].reverse();

  async function* files() {
    yield { name: "labels.csv", date, bytes: new TextEncoder().encode(labelTable(oldestFirst)) };
    for (let start = 0; start < checks.length; start += AT_ONCE) {
      const some = oldestFirst.slice(start, start + AT_ONCE);
      const pictures = await findPictures(some.map(({ id }) => id));
      yield* some.map((check, i) => ({
        name: pathOf(check),
        date: new Date(check.time),
        bytes: new Uint8Array(pictures[i]),
      }));
      onProgress(start + some.length);
    }
  }

  return new File([await zip(files())], `plant-checks-${dayOf(date.getTime())}.zip`, {
    type: "application/zip",
  });
}

// A target's own column holds only what the user confirmed. The model's answers lie under `guess`.
function labelTable(checks) {
  const keys = [...new Set(checks.flatMap(({ answers, truth }) => Object.keys({ ...answers, ...truth })))];
  const columns = new Map();
  function add(header, cellOf) {
    while (columns.has(header)) header += "_"; // a target may be called "note"
    columns.set(header, cellOf);
    return header;
  }

  const path = add("path", pathOf);
  const truths = keys.map((key) => {
    const target = targetOf(key);
    const header = add(target.name || "label", ({ truth }) => written(target, truth?.[key]));
    return { ...target, header, isGiven: checks.some(({ truth }) => truth?.[key] != null) };
  });
  const plot = add("plot", (check) => check.plot);
  for (const key of keys) {
    const target = targetOf(key);
    add(target.name ? `guess_${target.name}` : "guess", (check) =>
      isAnswered(check) ? written(target, check.answers[key]?.value) : "",
    );
  }
  add("verdict", ({ quality, verdict }) => quality ?? verdict);
  add("time", ({ time }) => new Date(time).toISOString());
  add("note", ({ note }) => note);
  if (checks.some(({ place }) => place))
    for (const name of ["latitude", "longitude"]) add(name, ({ place }) => place?.[name]);
  add(rolesHeader(path, hasPlotsToHoldOut(checks) && plot, truths), statusOf);
  for (const { header } of truths) add(`${header}_before_review`, () => ""); // so the labels count as added

  const rows = [
    [...columns.keys()],
    ...checks.map((check) => [...columns.values()].map((cellOf) => cellOf(check))),
  ];
  const text = rows.map((row) => `${row.map(cell).join(",")}\r\n`).join("");
  return /[^\0-\x7f]/.test(text) ? `\ufeff${text}` : text; // without the mark, Excel garbles accents
}

// Plants of one plot are alike, so a fair score holds out whole plots. With too few, `fit` could not run.
function hasPlotsToHoldOut(checks) {
  const sightings = checks.flatMap(({ id, plot, truth }) =>
    Object.entries(truth ?? {})
      .flatMap(([key, value]) =>
        value === null ? [] : classesOf({ target: targetOf(key), value }).map((name) => `${key} ${name}`),
      )
      .map((name) => ({ name, group: plot || id })),
  );
  const byClass = [...grouped(sightings, ({ name }) => name).values()];
  return byClass.length > 0 && byClass.every((own) => new Set(own.map(({ group }) => group)).size >= FOLDS);
}

// It names each column's role, so that no reader has to guess which holds the labels.
function rolesHeader(path, group, truths) {
  const roles = { format: FORMAT, path: [path], ...(group && { group: [group] }) };
  const given = truths.filter(({ isGiven }) => isGiven); // an empty target cannot be learned
  for (const { kind, header, classes } of given.length ? given : truths) {
    (roles[kind] ??= []).push(header);
    if (kind === "grade") roles.grades = merged(roles.grades ?? [], classes);
  }
  return `review ${JSON.stringify(roles)}`;
}

// One order for all grades. Each target's are a stretch of it.
function merged(order, classes) {
  const shared = classes.findIndex((name) => order.includes(name));
  return [...new Set([...classes.slice(0, Math.max(shared, 0)), ...order, ...classes])];
}

const written = (target, value) =>
  value == null || target.kind === "amount" ? value : classesOf({ target, value }).join(";");

// As in phytolab.output.files, an apostrophe keeps a spreadsheet from taking text for a formula.
function cell(value) {
  if (typeof value !== "string") return value ?? "";
  const text = /^'*[=+\-@\t\r]/.test(value) ? `'${value}` : value;
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}
