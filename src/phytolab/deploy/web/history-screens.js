// Several checks at once: all of them, those of one plot, and those of the photos that were just given.

import { batch } from "./checking.js";
import { h, redraw } from "./dom.js";
import { grouped } from "./findings.js";
import { allChecks, findChecks } from "./history.js";
import { installOffer } from "./keeping.js";
import { aidLine, checkList, deleteButton, moveToPlot, plotField, tallyOf } from "./parts.js";
import { saveCard } from "./saving.js";
import { day, say } from "./words.js";

const linkTo = (plot) => `#plot/${encodeURIComponent(plot)}`;

export async function historyScreen() {
  const checks = await allChecks();
  if (!checks.length) return [h("h1", say("tab_history")), h("p", say("no_checks"))];
  return [
    h("h1", say("tab_history")),
    saveCard(checks),
    [...grouped(checks, ({ plot }) => plot)].map(([plot, own]) => {
      const title = h("h2", h("a", { href: linkTo(plot) }, h("bdi", plot || say("no_plot"))));
      return h("section.plot", h("div.top", title, h("small.quiet", day(own[0].time))), tallyOf(own));
    }),
    h("section.stack", h("h2", say("checks", { count: checks.length })), checkList(checks)),
    installOffer(),
    deleteButton(checks, redraw),
  ];
}

export async function plotScreen(plot) {
  const checks = (await allChecks()).filter((check) => check.plot === plot);
  if (!checks.length) return location.replace("#history");
  const days = [...grouped(checks, ({ time }) => new Date(time).toDateString()).values()];
  const rename = async (name) => {
    await moveToPlot(checks, name);
    if (location.hash === linkTo(plot)) location.replace(linkTo(name));
  };
  return [
    h("h1", h("bdi", plot || say("no_plot"))),
    tallyOf(checks),
    days.length > 1 &&
      h(
        "section",
        days.map((own) => h("details", h("summary", day(own[0].time)), tallyOf(own))),
      ),
    plotField(plot, rename),
    h("section.stack", h("h2", say("checks", { count: checks.length })), checkList(checks)),
    deleteButton(checks, () => location.replace("#history")),
  ];
}

export async function batchScreen() {
  const checks = await findChecks(batch.ids);
  const refusals = batch.refused.map(({ name, cause }) =>
    h("li", h("strong", h("bdi", name)), h("p", say(cause))),
  );
  const refused = refusals.length > 0 && h("ul.card.trouble", { id: "refused" }, refusals);
  if (!checks.length) return refused ? [h("h1", say("refused")), refused] : location.replace("#history");
  return [
    h("h1", say("checks", { count: checks.length })),
    tallyOf(checks),
    refused && h("section", h("h2", say("refused")), refused),
    plotField(checks[0].plot, (plot) => moveToPlot(checks, plot)),
    checkList(checks),
    aidLine(),
  ];
}
