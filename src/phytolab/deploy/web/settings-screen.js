// The language, the location, and how safe the page is on this phone.

import { contact } from "./check-screen.js";
import { fill, h } from "./dom.js";
import { installOffer, offlineLine } from "./keeping.js";
import { aidLine, languageChoice } from "./parts.js";
import { choose, settings } from "./site.js";
import { say } from "./words.js";

export async function settingsScreen() {
  const persisted = await navigator.storage?.persisted?.().catch(() => false);
  return [
    h("h1", say("tab_settings")),
    h(
      "section",
      h("h2", say("language")),
      languageChoice(),
      say("credit") && h("p.quiet", { id: "credit" }, say("credit")),
    ),
    locationChoice(),
    h(
      "section",
      h("h2", say("storage")),
      h("p", `${say("private")} `, offlineLine()),
      h("p", say(persisted ? "persisted" : "not_persisted")),
    ),
    installOffer(),
    contact(),
    aidLine(),
  ];
}

// The phone is asked for its permission at once, and not in the middle of a check.
function locationChoice() {
  const remark = h("p.quiet", { id: "location-remark", role: "status" }, say("location_why"));
  const failed = (error) => {
    if (error.code !== error.PERMISSION_DENIED) return;
    choose({ location: (input.checked = false) });
    fill(remark, say("location_denied"));
  };
  const onchange = () => {
    choose({ location: input.checked });
    if (input.checked)
      navigator.geolocation.getCurrentPosition(() => fill(remark, say("location_why")), failed);
  };
  const input = h("input", { id: "location", type: "checkbox", checked: settings.location, onchange });
  return h("section", h("label.choice", input, say("location")), remark);
}
