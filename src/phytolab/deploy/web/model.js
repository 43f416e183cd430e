// Gets the model ready, and says how far that is or why it failed.

import { h } from "./dom.js";
import { fetchFiles } from "./files.js";
import { storeForOffline } from "./keeping.js";
import { notify } from "./notices.js";
import { canSay, megabytes, say } from "./words.js";

const STEP = 50_000; // bytes between two reports of progress
const HOPELESS = ["wrong-arithmetic", "no-webassembly"];

export const progressCard = (text, value, max) =>
  h("div.card", h("p", text), h("progress", { value, max, "aria-label": text }));

// Resolves only once an attempt has succeeded. The history can be used meanwhile.
export async function loadModel(files) {
  for (;;) {
    try {
      return await attempt(files);
    } catch (error) {
      console.error(error);
      await retryWanted(error);
    }
  }
}

async function attempt(files) {
  const starting = () => progressCard(say("starting"));
  notify("model", starting);
  let next = 0;
  const { contents, stored } = await fetchFiles(files, (done, total) => {
    if (done < next) return;
    next = done + STEP;
    notify("model", () =>
      progressCard(say("downloading", { done: megabytes(done), size: megabytes(total) }), done, total),
    );
  });
  notify("model", starting);
  const { loadPredictor } = await import("./predictor.js");
  const predictor = await loadPredictor((name) => contents.get(name).arrayBuffer());
  contents.clear();
  notify("model");
  storeForOffline(stored);
  return predictor;
}

function retryWanted({ code, file }) {
  return new Promise((retry) => {
    if (code === "dropped") addEventListener("online", retry, { once: true });
    notify("model", () =>
      h(
        "div.card.trouble",
        h("p", say(canSay(code) ? code : "not_started", { file })),
        !HOPELESS.includes(code) && h("button", { onclick: retry }, say("retry")),
      ),
    );
  });
}
