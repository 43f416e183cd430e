// What must be said on every screen: progress, and trouble.

import { fill, h } from "./dom.js";

const notices = new Map(); // by id: a function that draws it, in whichever language is spoken by then

export const noticeBoard = h("div", { id: "notices", role: "status" });

// Without `draw`, the notice goes.
export function notify(id, draw) {
  const old = noticeBoard.querySelector(`#${id}`);
  if (draw) notices.set(id, draw);
  else notices.delete(id);
  const drawn = draw ? [Object.assign(draw(), { id })] : [];
  if (old) old.replaceWith(...drawn);
  else noticeBoard.append(...drawn);
}

export function redrawNotices() {
  fill(noticeBoard);
  notices.forEach((draw, id) => notify(id, draw));
}
