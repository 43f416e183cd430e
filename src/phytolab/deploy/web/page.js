// The frame of the page, and which screen is in it. The address says which, so that the Back button works.

import { checkScreen } from "./check-screen.js";
import { cameraBar, drawCameraBar } from "./checking.js";
import { correctScreen } from "./correct-screen.js";
import { $, fill, h, icon } from "./dom.js";
import { batchScreen, historyScreen, plotScreen } from "./history-screens.js";
import { homeScreen } from "./home-screen.js";
import { loadModel } from "./model.js";
import { noticeBoard, redrawNotices } from "./notices.js";
import { settingsScreen } from "./settings-screen.js";
import { say } from "./words.js";

const SCREENS = new Map([
  ["", { tab: "", build: homeScreen }],
  ["check", { tab: "", build: checkScreen }],
  ["correct", { tab: "", build: correctScreen }],
  ["batch", { tab: "", build: batchScreen }],
  ["history", { tab: "history", build: historyScreen }],
  ["plot", { tab: "history", build: plotScreen }],
  ["settings", { tab: "settings", build: settingsScreen }],
]);
const TABS = [
  { tab: "", sign: "leaf", word: "tab_check" },
  { tab: "history", sign: "history", word: "tab_history" },
  { tab: "settings", sign: "settings", word: "tab_settings" },
];

const tabs = h("nav");
const screen = h("div.stack", { id: "screen" });
let drawings = 0;

export async function openPage(files) {
  addEventListener("redraw", draw);
  addEventListener("hashchange", arrive);
  addEventListener("spoken", translate);
  drawCameraBar();
  await draw();
  fill(document.body, tabs, h("main", noticeBoard, screen), cameraBar);
  loadModel(files).then(drawCameraBar);
}

async function draw() {
  const drawing = ++drawings;
  const [name, subject = ""] = location.hash.slice(1).split("/");
  const { tab, build } = SCREENS.get(name) ?? SCREENS.get("");
  const content = await Promise.resolve(subject).then(decodeURIComponent).then(build).catch(unreadable);
  if (drawing !== drawings || !content) return;
  const link = (each) =>
    h(
      "a",
      { href: `#${each.tab}`, "aria-current": each.tab === tab && "page" },
      icon(each.sign),
      say(each.word),
    );
  fill(tabs, TABS.map(link));
  fill(screen, content);
  document.body.dataset.screen = name;
}

function unreadable(error) {
  console.error(error);
  return [h("h1", say("tab_history")), h("p.card.trouble", say("no_history"))];
}

// With the focus on the heading, a screen reader says the answer.
async function arrive() {
  $("dialog")?.close();
  await draw();
  scrollTo(0, 0);
  const heading = $("h1");
  if (heading) Object.assign(heading, { tabIndex: -1 }).focus({ preventScroll: true });
}

async function translate() {
  drawCameraBar();
  redrawNotices();
  await draw();
  $("#language")?.focus();
}
