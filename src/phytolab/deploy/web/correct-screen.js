// The form in which the user says what a photo really shows. It asks what today's model is asked.
// The model's answers are not filled in: one that nobody looked at would pass for the user's.

import { h } from "./dom.js";
import { changeChecks, findChecks } from "./history.js";
import { pictureOf } from "./parts.js";
import { site } from "./site.js";
import { headingOf, keyOf, shown } from "./targets.js";
import { say } from "./words.js";

export async function correctScreen(id) {
  const [check] = await findChecks([id]);
  if (!check) return location.replace("#history");
  const questions = site.targets.map((target) => {
    const key = keyOf(target);
    return { key, ...(target.kind === "amount" ? measurement : choices)(target, check.truth?.[key]) };
  });
  const leave = () => location.replace(`#check/${id}`);
  const keep = (truth) => changeChecks([id], { truth }).then(leave);
  const onsubmit = (event) => {
    event.preventDefault();
    const all = { ...check.truth, ...Object.fromEntries(questions.map(({ key, read }) => [key, read()])) };
    const given = Object.entries(all).filter(([, value]) => value !== undefined);
    keep(given.length ? Object.fromEntries(given) : null);
  };
  return [
    h("h1", say("what_is_it")),
    pictureOf(check, say("photo")),
    h(
      "form.stack",
      { onsubmit },
      questions.map(({ node }) => node),
      check.truth &&
        h("button.plain", { id: "undo", type: "button", onclick: () => keep(null) }, say("undo")),
      h(
        "div.pair.pinned",
        h("button", { type: "button", onclick: leave }, say("cancel")),
        h("button.primary", { id: "keep" }, say("keep")),
      ),
    ),
  ];
}

function measurement(target, value) {
  const input = h("input", { type: "number", step: "any", name: keyOf(target), value });
  const node = h("label.field", say("measured", { name: headingOf(target) }), input);
  return { node, read: () => (input.value === "" ? undefined : input.valueAsNumber) };
}

// Tags may be ticked together. Every other choice stands alone.
function choices(target, current) {
  const isTags = target.kind === "tags";
  const options = [
    ...target.classes.map((name) => ({
      value: name,
      text: shown(target, name),
      alone: !isTags,
      checked: [current].flat().includes(name),
    })),
    ...(isTags
      ? [{ value: [], text: shown(target, "healthy"), alone: true, checked: current?.length === 0 }]
      : []),
    {
      value: null,
      text: say(target.kind === "grade" ? "cannot_tell" : "other_or_unknown"),
      alone: true,
      checked: current === null,
    },
  ];
  const inputs = options.map(({ alone, checked }, place) => {
    const onchange = () =>
      inputs.forEach((input, i) => (input.checked &&= i === place || !(alone || options[i].alone)));
    return h("input", { type: isTags ? "checkbox" : "radio", name: keyOf(target), checked, onchange });
  });
  const legend = target.name ? h("legend.heading", headingOf(target)) : h("legend.unseen", say("what_is_it"));
  const read = () => {
    const ticked = options.filter((_, i) => inputs[i].checked);
    return ticked.every(({ alone }) => alone) ? ticked[0]?.value : ticked.map(({ value }) => value);
  };
  return {
    node: h(
      "fieldset",
      legend,
      options.map(({ text }, i) => h("label.choice", inputs[i], h("bdi", text))),
    ),
    read,
  };
}
