// The first screen: which crop the model knows, and how to take the photo.

import { h } from "./dom.js";
import { installOffer, offlineLine } from "./keeping.js";
import { aidLine, languageChoice, plotField } from "./parts.js";
import { saveReminder } from "./saving.js";
import { choose, settings, site } from "./site.js";
import { headingOf, shown } from "./targets.js";
import { language, say } from "./words.js";

export const homeScreen = () => [
  h("div.top", h("p.crop", language.crop && say("crop", { crop: language.crop })), languageChoice()),
  h("h1", say("question")),
  h("p", { id: "framing", dir: "auto" }, language.framing || say("framing")),
  site.examples.length > 0 && h("div.examples", site.examples.map(example)),
  plotField(settings.plot, (plot) => choose({ plot })),
  saveReminder(),
  h("section", { id: "classes" }, h("h2", say("knows")), site.targets.map(offered)),
  aidLine(),
  h("p.quiet", `${say("private")} `, offlineLine()),
  installOffer(),
];

function example({ file, name }) {
  const target = site.targets.find(({ classes }) => classes.includes(name)) ?? site.targets[0];
  return h(
    "figure",
    h("img", { src: file, alt: say("example") }),
    name && h("figcaption", shown(target, name)),
  );
}

function offered(target) {
  const names =
    target.kind === "amount" ? [say("a_number")] : target.classes.map((name) => shown(target, name));
  return [
    target.name && h("p.heading", headingOf(target)),
    h(
      "ul.chips",
      names.map((name) => h("li", { dir: "auto" }, name)),
    ),
  ];
}
