// The model's targets and those of the models before it, which the history still speaks of, and their names.

import { choose, settings, site } from "./site.js";
import { amount, language, listed, say } from "./words.js";

export const keyOf = ({ kind, name }) => `${kind}:${name}`;

const known = new Map(settings.targets.map((target) => [keyOf(target), target]));

for (const target of site.targets) {
  const earlier = known.get(keyOf(target)) ?? target;
  known.set(keyOf(target), {
    ...target,
    healthy: [...target.healthy, ...earlier.healthy.filter((name) => !target.classes.includes(name))],
    names: { ...earlier.names, ...target.names },
  });
}
choose({ targets: [...known.values()] });

export function targetOf(key) {
  const [kind, name] = key.split(/:(.*)/s);
  return known.get(key) ?? { kind, name, classes: [], healthy: [], names: {} };
}

const own = (texts, name) => (Object.hasOwn(texts, name) ? texts[name] : undefined);

// Of a class, or of the target itself.
export const shown = (target, name) =>
  own(language.names, name) ??
  own(target.names, name) ??
  (/^healthy$/i.test(name) ? say("healthy_name") : name.replace(/_+/g, " "));

export const headingOf = (target) =>
  target.kind === "tags" && target.name === "tags" ? say("conditions") : shown(target, target.name);

// The classes that a value names. No tag at all is a healthy plant.
export function classesOf({ target, value }) {
  if (target.kind === "amount") return [];
  return target.kind !== "tags" ? [value] : value.length ? value : ["healthy"];
}

export const adviceFor = (finding) => classesOf(finding).flatMap((name) => own(language.advice, name) ?? []);

export function inWords(finding) {
  const { target, value, low, high } = finding;
  const range = low != null && say("range", { value: amount(value), low: amount(low), high: amount(high) });
  const text =
    target.kind === "amount"
      ? range || amount(value)
      : listed(classesOf(finding).map((name) => shown(target, name)));
  return target.name && target.kind !== "tags"
    ? say("named", { name: headingOf(target), value: text })
    : text;
}
