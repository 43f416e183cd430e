// What the visitor sees and does.

import { clauses, readable, shown } from "./answers.js";
import { loadPredictor } from "./predictor.js";

const SHOWN_CLASSES = 3;
const ADVICE = {
  confident: "Check a few plants before you act.",
  unsure: "This is only a best guess. Try a closer photo in even light.",
  unfamiliar: "The photo is unlike those the model learned from. Fill the frame with one leaf or fruit and try again.",
};

const $ = (id) => document.getElementById(id);
const element = (tag, textContent, className = "") =>
  Object.assign(document.createElement(tag), { textContent, className });
// Rounded down, and never to a certainty that no model has.
const percent = (probability) => `${Math.min(Math.floor(100 * probability), 99)} %`;

function show(state, message = "") {
  document.body.dataset.state = state;
  $("message").textContent = message;
  for (const input of document.querySelectorAll("input")) input.disabled = ["working", "broken"].includes(state);
}

function showResult(file, { answers, verdict }) {
  URL.revokeObjectURL($("photo").src);
  $("photo").src = URL.createObjectURL(file);
  $("result").dataset.verdict = $("verdict").textContent = verdict;
  const lines = verdict === "unfamiliar" ? ["I don’t know"] : clauses(answers);
  $("answer").replaceChildren(...lines.map((line) => element("span", line)));
  $("confidence").textContent = answers[0].target.name ? "" : percent(answers[0].confidence);
  $("advice").textContent = ADVICE[verdict];
  $("ranking").replaceChildren(...answers.flatMap(details));
  show("result");
  scrollTo(0, 0);
}

// The likeliest classes, and whichever were answered. Grades stay in their order.
function details({ target, value, probabilities }) {
  if (!probabilities.length) return [];
  const all = target.classes.map((name, i) => ({ name, probability: probabilities[i] }));
  const ranked = [...all].sort((a, b) => b.probability - a.probability);
  const rows = (target.kind === "grade" ? all : ranked)
    .filter((each) => ranked.indexOf(each) < SHOWN_CLASSES || [value].flat().includes(each.name))
    .map(({ name, probability }) => rankingRow(shown(target, name), probability));
  return [...heading(target), ...rows];
}

const heading = ({ name }) => (name ? [element("li", readable(name), "heading")] : []);

function offered(target) {
  const names = target.classes.map((name) => shown(target, name));
  return [...heading(target), ...(names.length ? names : ["a number, and its likely range"]).map((name) => element("li", name))];
}

function rankingRow(name, probability) {
  const row = $("row").content.cloneNode(true);
  row.querySelector("span").textContent = name;
  row.querySelector("meter").value = probability;
  row.querySelector("data").textContent = percent(probability);
  return row;
}

async function examine(predictor, input) {
  const [file] = input.files;
  if (!file) return;
  show("working", "Looking at the photo…");
  try {
    showResult(file, await predictor.predict(file));
  } catch (error) {
    show("error", error.message);
  }
  input.value = ""; // so that the same file can be chosen again
}

async function saveForOffline() {
  const workers = navigator.serviceWorker;
  if (!workers) return "Offline use needs an https address.";
  if (workers.controller) {
    workers.oncontrollerchange = () => ($("offline").textContent = "There is a newer model. Reload to use it.");
  }
  const registration = await workers.register("service-worker.js");
  const worker = registration.active ?? registration.waiting ?? registration.installing;
  while (!["activated", "redundant"].includes(worker.state)) {
    await new Promise((resolve) => (worker.onstatechange = resolve));
  }
  if (worker.state === "redundant") throw new Error("the files were not stored");
  return "Works offline.";
}

try {
  const predictor = await loadPredictor();
  $("classes").replaceChildren(...predictor.targets.flatMap(offered));
  for (const input of document.querySelectorAll("input")) input.onchange = () => examine(predictor, input);
  show("ready");
  $("offline").textContent = await saveForOffline().catch(() => "Could not be saved for offline use.");
} catch (error) {
  show("broken", `The model did not load. ${error.message}`);
}
