// What the visitor sees and does.

import { loadPredictor } from "./predictor.js";

const SHOWN_CLASSES = 3;
const ADVICE = {
  confident: "Check a few plants before you act.",
  unsure: "This is only a best guess. Try a closer photo in even light.",
  unfamiliar: "The photo is unlike those the model learned from. Fill the frame with one leaf or fruit and try again.",
};

const $ = (id) => document.getElementById(id);
const readable = (name) => name.replaceAll("_", " ");
// Rounded down, and never to a certainty that no model has.
const percent = (probability) => `${Math.min(Math.floor(100 * probability), 99)} %`;

function show(state, message = "") {
  document.body.dataset.state = state;
  $("message").textContent = message;
  for (const input of document.querySelectorAll("input")) input.disabled = ["working", "broken"].includes(state);
}

function showResult(file, { ranking, verdict }) {
  URL.revokeObjectURL($("photo").src);
  $("photo").src = URL.createObjectURL(file);
  $("result").dataset.verdict = $("verdict").textContent = verdict;
  $("answer").textContent = verdict === "unfamiliar" ? "I don’t know" : readable(ranking[0].name);
  $("confidence").textContent = percent(ranking[0].probability);
  $("advice").textContent = ADVICE[verdict];
  $("ranking").replaceChildren(...ranking.slice(0, SHOWN_CLASSES).map(rankingRow));
  show("result");
  scrollTo(0, 0);
}

function rankingRow({ name, probability }) {
  const row = $("row").content.cloneNode(true);
  row.querySelector("span").textContent = readable(name);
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
  const item = (name) => Object.assign(document.createElement("li"), { textContent: readable(name) });
  $("classes").replaceChildren(...predictor.classes.map(item));
  for (const input of document.querySelectorAll("input")) input.onchange = () => examine(predictor, input);
  show("ready");
  $("offline").textContent = await saveForOffline().catch(() => "Could not be saved for offline use.");
} catch (error) {
  show("broken", `The model did not load. ${error.message}`);
}
