// One photo at a time, and the decisions on it. Users' text reaches the page only as text nodes.

const $ = (id) => document.getElementById(id);
const data = JSON.parse($("data").textContent);
const { targets } = data;
const rows = new Map(data.table.rows.map((row) => [row[data.table.path], row]));
const [pictures, STORE] = [new Map(Object.entries(data.pictures)), `phytolab review ${data.key}`];
const TITLES = { new: "New photos", suspects: "Doubtful labels" };
const KEYS = "1234567890";
const oneChoice = targets.length === 1 && targets[0].kind !== "tags"; // then choosing is deciding
for (const target of targets) for (const key of ["shown", "typical"]) target[key] = new Map(Object.entries(target[key]));

let decisions = new Map(); // by path
let places = {}; // the path that each list was left at
let [list] = data.lists;
let position, draft, active;
const undoable = [];

const item = () => list.items[position];
const same = (one, other) => one.every((cell, place) => cell === other[place]);
const count = (number) => number.toLocaleString("en");
const shown = (target, cell) => namesIn(target, cell).map((name) => target.shown.get(name) ?? name).join(" and ") || "none";

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function toggle(pressed, onclick, ...children) {
  const button = element("button", { type: "button", onclick }, ...children);
  button.setAttribute("aria-pressed", pressed);
  return button;
}

function complain(text) {
  Object.assign($("trouble"), { textContent: text, hidden: false });
}

// Progress

function withStorage(use) {
  try {
    use();
  } catch {
    complain("This browser keeps nothing for this page. Save the table before you close or reload it.");
    onbeforeunload = (event) => event.preventDefault();
  }
}

function load() {
  withStorage(() => {
    const stored = JSON.parse(localStorage.getItem(STORE)) ?? { decisions: [], places: {} };
    [decisions, places] = [new Map(stored.decisions), stored.places];
  });
}

function store() {
  withStorage(() => localStorage.setItem(STORE, JSON.stringify({ format: 1, decisions: [...decisions], places })));
}

function go(to) {
  position = Math.max(0, Math.min(to, list.items.length - 1));
  $("end").hidden = to < list.items.length;
  if (item()) {
    const { path, given, likely, cause } = item();
    [draft, active, places[list.name]] = [[...(decisions.get(path) ?? (list.name === "new" ? likely : given))], cause, path];
    if (list.items[position + 1]) new Image().src = pictures.get(list.items[position + 1].path);
  }
  store();
  draw();
}

function resume(chosen) {
  list = chosen;
  const left = list.items.findIndex(({ path }) => path === places[list.name]);
  go(left < 0 ? list.items.findIndex(({ path }) => !decisions.has(path)) : left);
}

// Deciding

function decide(decision) {
  const { path } = item();
  undoable.push({ list, position, path, earlier: decisions.get(path) });
  decisions.set(path, decision);
  go(position + 1);
}

function undo() {
  const last = undoable.pop();
  if (last.earlier === undefined) decisions.delete(last.path);
  else decisions.set(last.path, last.earlier);
  list = last.list;
  go(last.position);
}

function choose(place, name) {
  const target = targets[place];
  let cell = name;
  if (target.kind === "tags") {
    const tags = namesIn(target, draft[place]).filter((tag) => tag !== NO_TAG);
    const toggled = tags.includes(name) ? tags.filter((tag) => tag !== name) : [...tags, name];
    cell = name === NO_TAG ? NO_TAG : target.classes.filter((tag) => toggled.includes(tag)).join(";") || NO_TAG;
  }
  [draft[place], active] = [cell, place];
  if (oneChoice) decide(draft);
  else draw();
}

// Any class by its name, or a new class of a label.
function chooseTyped(place, text) {
  const target = targets[place];
  const key = (name) => name.replaceAll("_", " ").trim().toLowerCase();
  const known = classesOf(place).find((name) => [name, shown(target, name)].map(key).includes(key(text)));
  if (known) choose(place, known);
  else if (target.kind !== "label") alert(`${target.name} has no class ${text}.`);
  else if (confirm(`Start a new class, ${text}?`)) choose(place, text);
}

function classesOf(place) {
  const { kind, classes } = targets[place];
  const started = kind === "label" ? [...decisions.values()].map((decision) => decision?.[place]) : [];
  return [...new Set([...classes, ...started, kind === "tags" && NO_TAG])].filter(Boolean);
}

// A class keeps its digit from photo to photo. Of more classes than digits, the likeliest are offered.
function offered(place) {
  const all = classesOf(place);
  if (all.length <= KEYS.length) return all;
  const own = [item().given[place], draft[place]].flatMap((cell) => namesIn(targets[place], cell));
  return [...new Set([...item().chances[place].slice(0, 7).map(([name]) => name), ...own])];
}

// What the given truth is compared with: the model's answer, or else its second choice.
function rival(place) {
  const { given, likely, chances } = item();
  const first = list.name === "new" ? likely[place] : given[place];
  if (likely[place] !== first) return likely[place];
  return targets[place].kind === "tags" ? null : chances[place].find(([name]) => name !== first)?.[0];
}

// Drawing

function draw() {
  drawTally();
  const several = data.lists.length > 1 ? data.lists : [];
  $("lists").replaceChildren(...several.map((each) => toggle(each === list, () => resume(each), TITLES[each.name])));
  const rest = list.total - list.items.length;
  $("length").textContent = `of ${rest ? "the first " : ""}${count(list.items.length)}`;
  $("end").textContent = `That was the last photo. Save the table and train again${rest ? `; ${count(rest)} more are not on this page` : ""}.`;
  Object.assign($("position"), { value: position + 1, max: list.items.length });
  $("previous").disabled = !position;
  $("next").disabled = position + 1 >= list.items.length;
  $("desk").hidden = !item();
  if (!item()) return;

  const { path } = item();
  const state = decisions.has(path) ? decidedRow(rows.get(path), decisions.get(path), targets).at(-1) : "";
  $("photo").querySelector("img").src = pictures.get(path);
  $("path").textContent = path;
  Object.assign($("state"), { textContent: state, hidden: !state });
  drawVerdicts();
  const focused = document.activeElement.id;
  $("targets").replaceChildren(...targets.map(choices));
  if (!oneChoice) $(focused)?.focus();
  drawTypical();
}

function drawTally() {
  const own = [...decisions].filter(([path]) => rows.has(path));
  const states = own.map(([path, decision]) => decidedRow(rows.get(path), decision, targets).at(-1));
  const counts = ["kept", "changed", "added", "dropped"].map((state) => [states.filter((each) => each === state).length, state]);
  const parts = counts.filter(([number]) => number).map(([number, state]) => `${count(number)} ${state}`);
  if (own.length < decisions.size) parts.push(`${count(decisions.size - own.length)} on another page, and not in this table`);
  $("tally").textContent = parts.join(", ") || "Nothing decided yet";
}

function drawVerdicts() {
  const [target, other] = [targets[active], rival(active)];
  const verb = list.name === "new" ? "Label as" : same(draft, item().given) ? "Keep" : "Change to";
  $("keep").lastChild.textContent = `${verb} ${targets.length > 1 ? "what is marked" : shown(target, draft[0])}`;
  const whose = targets.length > 1 ? `${target.name}: ` : "";
  $("relabel").lastChild.textContent = other ? `${list.name === "new" ? "Label" : "Relabel"} as ${whose}${shown(target, other)}` : "";
  $("relabel").hidden = !other;
  $("undo").disabled = !undoable.length;
  $("turn").hidden = targets.length < 2;
}

function choices(target, place) {
  const { given, likely, chances } = item();
  const [chance, marked] = [new Map(chances[place]), namesIn(target, draft[place])];
  const buttons = (target.kind === "amount" ? [] : offered(place)).map((name, number) => {
    const key = place === active && KEYS[number];
    const button = toggle(marked.includes(name), () => choose(place, name), shown(target, name));
    if (key) button.prepend(element("kbd", {}, (button.dataset.key = key)), " ");
    if (chance.has(name)) button.append(" ", element("small", {}, `${Math.round(100 * chance.get(name))}\u00a0%`));
    return Object.assign(button, { id: `choice-${place}-${number}` });
  });
  const typed = ["label", "amount"].includes(target.kind) || buttons.length < classesOf(place).length;
  const said = list.name === "new" ? "" : `given as ${shown(target, given[place])}; `;
  return element(
    "fieldset",
    { className: place === active && targets.length > 1 ? "active" : "" },
    element("legend", {}, element("b", {}, target.name), `: ${said}the model says ${shown(target, likely[place])}`),
    element("div", { className: "row" }, ...buttons, ...(typed ? entry(target, place) : [])),
  );
}

function entry(target, place) {
  if (target.kind === "amount") {
    const input = element("input", { type: "number", step: "any", value: draft[place], ariaLabel: target.name });
    input.oninput = () => {
      if (Number.isFinite(input.valueAsNumber)) draft[place] = String(input.valueAsNumber);
      drawVerdicts();
    };
    input.onkeydown = ({ key }) => key === "Enter" && (oneChoice && draft[place] ? decide(draft) : input.blur());
    return [input];
  }
  const input = element("input", { placeholder: "Other class", ariaLabel: `Another class for ${target.name}` });
  input.setAttribute("list", `classes-${place}`);
  input.onkeydown = ({ key }) => key === "Enter" && input.value.trim() && chooseTyped(place, input.value.trim());
  const options = classesOf(place).map((name) => element("option", { value: shown(target, name) }));
  return [input, element("datalist", { id: `classes-${place}` }, ...options)];
}

function drawTypical() {
  const [target, { given, likely }] = [targets[active], item()];
  const first = list.name === "new" ? ["Likely", likely[active]] : ["Given", given[active]];
  const second = [first[1] === likely[active] ? "Next likeliest" : "Likely", rival(active)];
  const panels = [first, second].filter(([, cell]) => cell).flatMap(([role, cell]) => {
    const figures = typicalOf(target, cell).map((photo) => {
      const caption = shown(target, photo.cell);
      const image = element("img", { src: pictures.get(photo.path), alt: `A typical photo of ${caption}`, title: photo.path });
      return element("figure", {}, image, photo.cell === cell ? "" : element("figcaption", {}, caption));
    });
    const heading = element("h2", {}, `${role}: ${shown(target, cell)} `, element("small", {}, "typical photos"));
    return [heading, element("div", { className: "photos" }, ...figures)];
  });
  $("typical").replaceChildren(...panels);
}

function typicalOf(target, cell) {
  const nearest = () => [...target.typical.keys()].sort((a, b) => Math.abs(a - cell) - Math.abs(b - cell)).slice(0, 1);
  const names = target.kind === "amount" ? nearest() : namesIn(target, cell);
  const others = (name) => (target.typical.get(name) ?? []).filter(({ path }) => path !== item().path);
  return names.flatMap((name) => others(name).slice(0, Math.ceil(4 / names.length)));
}

// Wiring

const actions = {
  keep: () => decide(draft),
  relabel: () => decide(draft.with(active, rival(active))),
  drop: () => decide(null),
  undo,
  turn() {
    active = (active + 1) % targets.length;
    draw();
  },
  previous: () => go(position - 1),
  next: () => go(position + 1),
  save() {
    const href = URL.createObjectURL(new Blob([savedTable(data, decisions)], { type: "text/csv" }));
    element("a", { href, download: data.saved }).click();
  },
  forget() {
    if (!confirm("Forget every decision on these labels? A table that you have saved stays as it is.")) return;
    decisions.clear();
    undoable.length = 0;
    go(0);
  },
};
for (const [id, action] of Object.entries(actions)) $(id).onclick = action;
$("position").onchange = ({ target }) => {
  go(Math.min(Math.round(target.valueAsNumber) || 1, list.items.length) - 1);
  target.blur();
};
$("photo").querySelector("img").onerror = () => complain("A picture is missing. Keep the folder review_files beside this page.");

document.addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  const held = event.repeat && !key.startsWith("arrow"); // a key that is held down must not decide unseen
  if (event.target.matches("input") || event.ctrlKey || event.metaKey || event.altKey || held) return;
  const button = [...document.querySelectorAll("button[data-key]")].find((each) => each.dataset.key === key);
  if (button && !button.closest("[hidden]")) {
    event.preventDefault();
    button.click();
  }
});

// Another tab with the same labels has decided something, which this one must not write over.
addEventListener("storage", ({ key }) => {
  if (key !== STORE) return;
  load();
  drawTally();
});

load();
resume(list);
