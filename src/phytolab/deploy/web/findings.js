// What a check says, and what several add up to. The user's word goes before the model's.
//
// A check has `answers` from the model and, once the user has spoken, a `truth`. Both are by target, and a
// truth of null is one that the user could not give.

import { classesOf, keyOf, targetOf } from "./targets.js";

const KINDS = ["tags", "label", "grade", "amount"]; // in the order in which they are said

export const isAnswered = ({ verdict, quality }) => !quality && verdict !== "unfamiliar";

const isAmount = (key) => targetOf(key).kind === "amount";
const inOrder = (a, b) => KINDS.indexOf(a.target.kind) - KINDS.indexOf(b.target.kind);
const spelled = (value) => JSON.stringify([value].flat().sort());

// What "That is right" confirms. Nobody can confirm a number by eye, so an amount stays a guess.
export const confirmable = (check) =>
  Object.fromEntries(
    Object.entries(check.answers).flatMap(([key, { value }]) => (isAmount(key) ? [] : [[key, value]])),
  );

export function statusOf(check) {
  if (!check.truth) return "guess";
  const agrees = ([key, value]) => spelled(value) === spelled(check.answers[key]?.value);
  return isAnswered(check) && Object.entries(check.truth).every(agrees) ? "confirmed" : "corrected";
}

export function findingsOf(check) {
  const standing = isAnswered(check) && statusOf(check) !== "corrected" ? check.answers : {};
  const given = Object.entries(check.truth ?? {}).flatMap(([key, value]) =>
    value === null ? [] : [[key, { value }]],
  );
  return Object.entries({ ...standing, ...Object.fromEntries(given) })
    .map(([key, answer]) => ({ ...answer, target: targetOf(key) }))
    .sort(inOrder);
}

// One of "healthy", "problem", "result", "unsure" and "retake". Each has its own sign, words and colour.
export function signOf(check) {
  const findings = findingsOf(check);
  if (!findings.length) return check.truth ? "result" : "retake";
  if (!check.truth && check.verdict === "unsure") return "unsure";
  const telling = findings.filter(({ target }) => target.healthy.length);
  // Targets are answered apart, and a healthy leaf with a low grade is no problem.
  const conditions = telling.filter(({ target }) => target.kind !== "grade");
  const deciding = conditions.length ? conditions : telling;
  if (!deciding.length) return "result";
  return deciding.every((each) => classesOf(each).every((name) => each.target.healthy.includes(name)))
    ? "healthy"
    : "problem";
}

export function grouped(items, groupOf) {
  const groups = new Map();
  for (const item of items) {
    const key = groupOf(item);
    if (groups.has(key)) groups.get(key).push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

// For each target, the `total` of plants with an answer, and their `mean` or the `counts` of each class.
export function tally(checks) {
  const findings = checks.map(findingsOf);
  const byTarget = grouped(findings.flat(), ({ target }) => keyOf(target));
  return {
    targets: [...byTarget.values()].map(tallyOfTarget).sort(inOrder),
    unsure: checks.filter((check) => isAnswered(check) && !check.truth && check.verdict === "unsure").length,
    uncounted: findings.filter(({ length }) => !length).length,
  };
}

function tallyOfTarget(findings) {
  const [{ target }] = findings;
  const total = findings.length;
  if (target.kind === "amount")
    return { target, total, mean: findings.reduce((sum, { value }) => sum + value, 0) / total };
  const counts = [...grouped(findings.flatMap(classesOf), (name) => name)].map(([name, { length }]) => ({
    name,
    count: length,
    healthy: target.healthy.includes(name),
  }));
  const rising = (a, b) => target.classes.indexOf(a.name) - target.classes.indexOf(b.name);
  const worstFirst = (a, b) => a.healthy - b.healthy || b.count - a.count;
  return { target, total, counts: counts.sort(target.kind === "grade" ? rising : worstFirst) };
}
