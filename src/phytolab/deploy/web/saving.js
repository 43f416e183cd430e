// Takes the history off the phone, as a file to save or to share.

import { archiveOf } from "./archive.js";
import { fill, h, icon, openDialog, redraw } from "./dom.js";
import { allChecks, allListed, markSaved } from "./history.js";
import { unsavedOf } from "./parts.js";
import { megabytes, say } from "./words.js";

const DOWNLOAD_TIME = 600_000; // milliseconds for which a browser may still be reading the file

export function saveCard(checks) {
  const count = unsavedOf(checks).length;
  return h(
    count ? "section.card.caution" : "section.card",
    h("p", { id: "unsaved" }, count ? say("unsaved", { count }) : say(allListed() ? "all_saved" : "no_history")),
    h("button", { id: "export", onclick: offerArchive }, icon("save"), say("export")),
  );
}

// For those who never open the history. It comes when it is ready, so that no screen waits for the disk.
export function saveReminder() {
  const place = h("div", { hidden: true });
  allChecks().then((checks) => unsavedOf(checks).length && place.replaceWith(saveCard(checks)), console.warn);
  return place;
}

// In two steps, since a browser shares only right after a tap, and packing takes longer.
async function offerArchive() {
  const progress = h("progress", { value: 0, "aria-label": say("packing") });
  const body = h("div.stack", { role: "status" }, h("p", say("packing")), progress);
  const dialog = openDialog(
    say("export"),
    body,
    h("button.plain", { id: "close", onclick: () => dialog.close() }, say("close")),
  );
  try {
    const checks = await allChecks(); // the screen's may be out of date
    progress.max = checks.length;
    fill(body, waysOut(await archiveOf(checks, (done) => (progress.value = done)), checks, dialog));
  } catch (error) {
    console.error(error);
    fill(body, h("p", say("not_packed")));
  }
}

function waysOut(file, checks, dialog) {
  const href = URL.createObjectURL(file);
  dialog.addEventListener("close", () => setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_TIME));
  const done = async () => {
    await markSaved(unsavedOf(checks));
    dialog.close();
    redraw();
  };
  // Chrome offers to share any file, and then refuses a zip.
  const refused = ({ name }) => name === "AbortError" || share.replaceWith(h("p", say("not_shared")));
  const share = h(
    "button",
    { id: "share", onclick: () => navigator.share({ files: [file] }).then(done, refused) },
    icon("share"),
    say("share"),
  );
  return [
    h("p", say("packed", { count: checks.length, size: megabytes(Math.max(file.size, 1e5)) })),
    checks.some(({ place }) => place) && h("p", say("with_places")),
    h(
      "a.button.primary",
      { id: "save", href, download: file.name, onclick: () => void done() },
      icon("save"),
      say("save"),
    ),
    navigator.canShare?.({ files: [file] }) && share,
  ];
}
