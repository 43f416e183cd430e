// What export wrote of the model and its author's guide, and what this phone's user has chosen.

import { FOLDER } from "./files.js";

export const site = await (await fetch("site.json")).json();

const KEY = `phytolab ${FOLDER}`;

export const settings = { language: "", plot: "", location: false, targets: [] };

// Where storage is blocked or full, a choice lasts until the page closes.
function ifPossible(work) {
  try {
    work();
  } catch (error) {
    console.warn(error);
  }
}

export function choose(changes) {
  Object.assign(settings, changes);
  ifPossible(() => localStorage.setItem(KEY, JSON.stringify(settings)));
}

ifPossible(() => Object.assign(settings, JSON.parse(localStorage.getItem(KEY))));
