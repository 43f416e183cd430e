// Keeps the page on the phone: for use offline, on the Home Screen, and safe from the browser's clearing.

import { $, fill, h, icon, redraw } from "./dom.js";
import { worksOffline } from "./files.js";
import { allKept } from "./history.js";
import { notify } from "./notices.js";
import { say } from "./words.js";

let settled = false; // whether the files have been stored, or could not be
let outdated = false; // whether a newer export has taken over
let installer; // Chromium's offer, where it has made one

export async function storeForOffline(filesAreStored) {
  const workers = navigator.serviceWorker;
  if (workers?.controller)
    workers.oncontrollerchange = () => {
      outdated = true;
      offerNewer();
    };
  // A worker that lacks the files would only download them a second time.
  const registration = filesAreStored && (await workers?.register("service-worker.js").catch(console.warn));
  const worker = registration && !registration.active && (registration.installing ?? registration.waiting);
  while (worker && !["activated", "redundant"].includes(worker.state)) {
    await new Promise((resolve) => (worker.onstatechange = resolve));
  }
  settled = true;
  lookAtStorage();
  document.addEventListener("visibilitychange", lookAtStorage);
  workers?.addEventListener("controllerchange", lookAtStorage);
  if (registration?.active) registration.update().catch(() => {}); // fails whenever there is no connection
}

// Not while checks wait in memory: a reload would lose them, and an iPhone does not ask first.
function offerNewer() {
  const reload = () => h("button", { onclick: () => location.reload() }, say("reload"));
  notify("newer", allKept() && (() => h("div.card", h("p", say("newer")), reload())));
}

const lookAtStorage = () => $("#offline") && describeStorage($("#offline"));

async function describeStorage(line) {
  const stored = await worksOffline();
  fill(line, say(stored ? "offline" : isSecureContext ? "not_offline" : "needs_https")).dataset.stored =
    stored;
}

// It looks each time, since storage can be cleared at any moment.
export function offlineLine() {
  const line = h("span", { id: "offline" });
  if (settled) describeStorage(line);
  return line;
}

// Otherwise a browser may clear the history when the disk runs low.
export const askToPersist = () => navigator.storage?.persist?.().catch(console.warn);

// Safari clears a site after seven days unused, unless it is on the Home Screen.
export function installOffer() {
  if (!isSecureContext || navigator.standalone || matchMedia("(display-mode: standalone)").matches)
    return null;
  const install = async () => {
    await installer.prompt();
    installer = undefined;
    redraw();
  };
  const how = installer
    ? h("button", { onclick: install }, icon("save"), say("install"))
    : h("p.quiet", say("install_how"));
  // Only Safari has `standalone`, and only there does the installed page start with an empty storage.
  const apart = navigator.standalone === false && h("p", say("install_apart"));
  return h(
    "section.card",
    { id: "install" },
    h("h2", say("install")),
    h("p", say("install_why")),
    apart,
    how,
  );
}

addEventListener("beforeinstallprompt", (event) => {
  installer = event;
  $("#install")?.replaceWith(installOffer());
});

addEventListener("historywritten", () => {
  const warning = () =>
    h("div.card.trouble", h("p", say("full")), h("a", { href: "#history" }, say("tab_history")));
  notify("full", !allKept() && warning);
  notify("unchanged");
  if (outdated) offerNewer();
});

addEventListener("historyfailed", () => notify("unchanged", () => h("p.card.trouble", say("failed"))));

addEventListener("beforeunload", (event) => allKept() || event.preventDefault());
