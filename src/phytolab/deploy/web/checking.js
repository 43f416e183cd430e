// From the photos that the user gives to checks in the history.

import { fill, h, icon, redraw } from "./dom.js";
import { addCheck, changeChecks } from "./history.js";
import { askToPersist } from "./keeping.js";
import { progressCard } from "./model.js";
import { notify } from "./notices.js";
import { settings } from "./site.js";
import { keyOf } from "./targets.js";
import { canSay, say } from "./words.js";

const LIKELIEST = 3; // classes whose probabilities a check keeps, beside those that it answered

// The photos that were given last: the `ids` of their checks, and the `name` and `cause` of each refusal.
export const batch = { ids: [], refused: [] };

let predictor;
let busy = false;
let askedToPersist = false;

export const cameraBar = h("footer");

export function drawCameraBar(ready = predictor) {
  predictor = ready;
  const input = {
    type: "file",
    accept: "image/*",
    disabled: busy || !predictor,
    onchange: ({ target }) => examine(target),
  };
  fill(
    cameraBar,
    h(
      "label.button.primary",
      icon("camera"),
      say("take"),
      h("input", { id: "camera", capture: "environment", ...input }),
    ),
    h("label.button", icon("photos"), say("choose"), h("input", { id: "gallery", multiple: true, ...input })),
  );
}

async function examine(input) {
  const files = [...input.files];
  if (!files.length) return;
  const { plot } = settings;
  const done = { ids: [], refused: [] };
  busy = true;
  drawCameraBar();
  scrollTo(0, 0);
  for (const [place, file] of files.entries()) {
    const several = () =>
      progressCard(say("looking_many", { count: place + 1, total: files.length }), place, files.length);
    notify("looking", files.length > 1 ? several : () => progressCard(say("looking")));
    try {
      done.ids.push(await check(file, plot));
    } catch (error) {
      console.warn(error);
      done.refused.push({ name: file.name, cause: canSay(error.code) ? error.code : "failed" });
    }
  }
  // A photo from the gallery may have been taken anywhere.
  if (settings.location && input.id === "camera") locate(done.ids);
  if (!askedToPersist) askedToPersist = askToPersist();
  Object.assign(batch, done);
  busy = false;
  notify("looking");
  drawCameraBar();
  const screen = files.length === 1 && done.ids.length ? `#check/${done.ids[0]}` : "#batch";
  if (location.hash === screen) redraw();
  else location.hash = screen;
}

async function check(file, plot) {
  const { answers, verdict, quality, picture } = await predictor.predict(file);
  const id = newId();
  const kept = Object.fromEntries(answers.map((answer) => [keyOf(answer.target), worthKeeping(answer)]));
  const record = {
    id,
    time: Date.now(),
    plot,
    note: "",
    place: null,
    answers: kept,
    verdict,
    quality,
    truth: null,
    saved: false,
  };
  await addCheck(record, await picture.arrayBuffer());
  return id;
}

// Letters at random, so that the photos of several phones can share a folder.
const newId = () =>
  String.fromCharCode(...crypto.getRandomValues(new Uint8Array(10)).map((byte) => 97 + (byte % 26)));

function worthKeeping({ target, value, probabilities, low, high }) {
  if (target.kind === "amount") return { value, low, high };
  const all = target.classes.map((name, i) => [name, probabilities[i]]);
  const ranked = [...all].sort((a, b) => b[1] - a[1]);
  const isKept = (each) => ranked.indexOf(each) < LIKELIEST || [value].flat().includes(each[0]);
  return { value, likely: (target.kind === "grade" ? all : ranked).filter(isKept) };
}

// A fix can take a while, and the answer does not wait for it.
function locate(ids) {
  const keep = ({ coords: { latitude, longitude } }) => changeChecks(ids, { place: { latitude, longitude } });
  navigator.geolocation.getCurrentPosition(keep, console.warn, {
    enableHighAccuracy: true,
    maximumAge: 30_000,
    timeout: 60_000,
  });
}
