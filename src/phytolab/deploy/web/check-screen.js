// One check: the answer, the author's advice, and what the user adds.

import { h, icon, redraw } from "./dom.js";
import { confirmable, findingsOf, isAnswered, signOf, statusOf } from "./findings.js";
import { changeChecks, findChecks } from "./history.js";
import { aidLine, deleteButton, linesOf, meterRow, moveToPlot, pictureOf, plotField } from "./parts.js";
import { site } from "./site.js";
import { adviceFor, headingOf, shown, targetOf } from "./targets.js";
import { language, moment, percent, say } from "./words.js";

export async function checkScreen(id) {
  const [check] = await findChecks([id]);
  if (!check) return location.replace("#history");
  const advice = [...new Set(findingsOf(check).flatMap(adviceFor))];
  const note = { id: "note", value: check.note, dir: "auto", maxlength: 500, autocomplete: "off" };
  return [
    h("div.lead", answer(check), pictureOf(check, say("photo"))),
    advice.length > 0 &&
      h(
        "section.card",
        { id: "advice" },
        h("h2", say("advice")),
        advice.map((text) => h("p.authored", { dir: "auto" }, text)),
      ),
    question(check),
    aidLine(),
    contact(),
    plotField(check.plot, (plot) => moveToPlot([check], plot)),
    h(
      "label.field",
      say("note"),
      h("input", { ...note, oninput: ({ target }) => changeChecks([id], { note: target.value.trim() }) }),
    ),
    // For a photo of something else, classes and percentages would only mislead.
    isAnswered(check) && ranking(check),
    h(
      "p.quiet.facts",
      h("bdi", moment(check.time)),
      check.place && h("bdi", { id: "place", dir: "ltr" }, coordinates(check.place)),
    ),
    deleteButton([check], () => location.replace("#history")),
  ];
}

function answer(check) {
  const sign = signOf(check);
  const [first, ...rest] = linesOf(check);
  const hint = { unsure: "unsure_advice", retake: `${check.quality ?? "unfamiliar"}_advice` }[sign];
  return h(
    "section.answer",
    { "data-sign": sign, "data-verdict": check.verdict },
    h("p.sign", icon(sign), say(sign)),
    h("h1", first),
    rest.map((line) => h("p.line", line)),
    hint && h("p", say(hint)),
  );
}

function question(check) {
  const correct = (word) =>
    h(
      "a.button",
      { id: "correct", href: `#correct/${check.id}` },
      word === "wrong" && icon("cross"),
      say(word),
    );
  if (check.truth) return h("div.top", h("p", { id: "status" }, say(statusOf(check))), correct("change"));
  const truth = confirmable(check);
  if (!isAnswered(check) || !Object.keys(truth).length) return correct("tell");
  const confirm = () => changeChecks([check.id], { truth }).then(redraw);
  const yes = h("button", { id: "confirm", onclick: confirm }, icon("tick"), say("right"));
  return h("section", h("h2", say("is_it_right")), h("div.pair", yes, correct("wrong")));
}

export function contact() {
  const call =
    site.phone && h("a", { href: `tel:${site.phone.replace(/[^+\d]/g, "")}`, dir: "ltr" }, site.phone);
  if (!language.contact && !call) return null;
  return h(
    "section.card",
    { id: "contact" },
    h("h2", say("contact")),
    language.contact && h("p.authored", { dir: "auto" }, language.contact),
    call,
  );
}

function ranking({ answers }) {
  const lists = Object.entries(answers).flatMap(([key, { likely }]) => {
    const target = targetOf(key);
    const rows = likely?.map(([name, probability]) =>
      meterRow(shown(target, name), probability, percent(probability)),
    );
    return rows ? [target.name && h("p.heading", headingOf(target)), h("ul.meters", rows)] : [];
  });
  return lists.length > 0 && h("section.ranking", h("h2", say("likely")), lists);
}

const coordinates = ({ latitude, longitude }) => `${latitude.toFixed(5)}, ${longitude.toFixed(5)}`;
