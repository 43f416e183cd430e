// The pieces that several screens share.

import { fill, h, icon, openDialog } from "./dom.js";
import { findingsOf, signOf, statusOf, tally } from "./findings.js";
import { allChecks, changeChecks, deleteChecks, findPictures } from "./history.js";
import { choose, site } from "./site.js";
import { headingOf, inWords, shown } from "./targets.js";
import { amount, language, moment, say, speak } from "./words.js";

const AT_FIRST = 30; // checks in a list

export const idsOf = (checks) => checks.map(({ id }) => id);
export const unsavedOf = (checks) => checks.filter(({ saved }) => !saved);

// A line for each target, or one that says why there is no answer.
export function linesOf(check) {
  const findings = findingsOf(check);
  return findings.length
    ? findings.map(inWords)
    : [say(check.truth ? "other" : (check.quality ?? "unfamiliar"))];
}

export function aidLine() {
  const record = site.right === null ? "untested" : site.targets.length > 1 ? "tested_all" : "tested";
  return h("p.quiet", { id: "aid" }, `${say("aid")} ${say(record, { count: site.right, total: 100 })}`);
}

export function languageChoice() {
  const onchange = ({ target }) => {
    speak(target.value);
    dispatchEvent(new Event("spoken"));
  };
  const options = site.languages.map(({ code, name }) =>
    h("option", { value: code, lang: code, selected: code === language.code }, name),
  );
  return h(
    "label.language",
    icon("globe"),
    h("select", { id: "language", "aria-label": say("language"), onchange }, options),
  );
}

// It offers the plots that the history knows.
export function plotField(value, onchange) {
  const known = h("datalist", { id: "plots" });
  const onfocus = async () =>
    fill(
      known,
      [...new Set((await allChecks()).map(({ plot }) => plot))].map((plot) => plot && h("option", plot)),
    );
  const tidy = ({ target }) => onchange(target.value.trim().replace(/\s+/g, " "));
  const input = h("input", {
    id: "plot",
    value,
    list: "plots",
    dir: "auto",
    maxlength: 80,
    autocomplete: "off",
    onfocus,
    onchange: tidy,
  });
  return h("label.field", say("plot"), input, known);
}

// The plot of the newest check is also that of the next.
export async function moveToPlot(checks, plot) {
  const ids = idsOf(checks);
  const [, [newest]] = await Promise.all([changeChecks(ids, { plot }), allChecks()]);
  if (ids.includes(newest?.id)) choose({ plot });
}

// A picture is read only once it comes near the screen.
const nearby = new IntersectionObserver(
  (entries) =>
    entries.filter(({ isIntersecting }) => isIntersecting).forEach(({ target }) => loadPicture(target)),
  { rootMargin: "200px" },
);

async function loadPicture(image) {
  nearby.unobserve(image);
  const [bytes] = await findPictures([image.dataset.id]);
  image.onload = image.onerror = () => URL.revokeObjectURL(image.src);
  image.src = URL.createObjectURL(new Blob([bytes], { type: "image/jpeg" }));
}

export function pictureOf({ id }, alt = "") {
  const image = h("img.picture", { alt, "data-id": id, decoding: "async" });
  nearby.observe(image);
  return image;
}

export function checkList(checks) {
  const list = h("ul.checks");
  const showMore = () => {
    list.append(...checks.slice(list.childElementCount, list.childElementCount + AT_FIRST).map(checkRow));
    more.hidden = list.childElementCount === checks.length;
  };
  const more = h("button", { id: "more", onclick: showMore }, say("more"));
  showMore();
  return [list, more];
}

function checkRow(check) {
  const sign = signOf(check);
  const remark = check.truth ? say(statusOf(check)) : sign === "unsure" && say("unsure");
  const about = [moment(check.time), check.plot, remark].filter(Boolean).map((text) => h("bdi", text));
  const text = h("span", h("strong", linesOf(check)[0]), h("small.facts", about));
  return h(
    "li",
    h("a", { href: `#check/${check.id}`, "data-sign": sign }, pictureOf(check), text, icon(sign)),
  );
}

export function meterRow(text, value, beside) {
  return h(
    "li",
    h("span", text),
    beside && h("data", { value }, beside),
    h("meter", { value, "aria-hidden": "true" }),
  );
}

export function tallyOf(checks) {
  const { targets, unsure, uncounted } = tally(checks);
  return h(
    "div.tally",
    targets.map((each) => [
      (targets.length > 1 || !["label", "tags"].includes(each.target.kind)) &&
        h("p.heading", headingOf(each.target)),
      tallyRows(each),
    ]),
    unsure > 0 && h("p.quiet", say("tally_unsure", { count: unsure })),
    uncounted > 0 && h("p.quiet", say("tally_uncounted", { count: uncounted })),
  );
}

function tallyRows({ target, total, mean, counts }) {
  if (!counts) return h("ul.meters", h("li", say("tally_mean", { mean: amount(mean), total })));
  const rows = counts.map(({ name, count, healthy }) => {
    const key =
      target.kind === "grade" || !target.healthy.length
        ? "tally_plain"
        : healthy
          ? "tally_healthy"
          : "tally_with";
    const row = meterRow(say(key, { count, total, name: shown(target, name) }), count / total);
    row.dataset.sign = key === "tally_plain" ? "result" : healthy ? "healthy" : "problem";
    return row;
  });
  return h("ul.meters", rows);
}

export function deleteButton(checks, afterwards) {
  const count = checks.length;
  const ask = () => {
    const erase = async () => {
      try {
        await deleteChecks(idsOf(checks));
      } catch (error) {
        console.error(error);
        return fill(warning, say("failed"));
      }
      dialog.close();
      afterwards();
    };
    const warning = h("p", { role: "status" }, say("delete_warning"));
    const unsaved = unsavedOf(checks).length;
    const dialog = openDialog(
      say("delete", { count }),
      warning,
      unsaved > 0 && h("p", say("unsaved", { count: unsaved })),
      h(
        "div.pair",
        h("button", { onclick: () => dialog.close() }, say("cancel")),
        h("button.danger", { id: "erase", onclick: erase }, say("erase")),
      ),
    );
  };
  return h("button.danger.plain", { id: "delete", onclick: ask }, icon("bin"), say("delete", { count }));
}
