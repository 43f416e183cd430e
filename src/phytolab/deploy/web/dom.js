// Builds elements. Text only ever becomes a text node, so nobody's words are read as markup.

const ICONS = {
  camera: "M3 8h4l2-3h6l2 3h4v11H3zM12 9.5a3.5 3.5 0 1 0 0 7 3.5 3.5 0 0 0 0-7",
  photos: "M3 5h18v14H3zM3 16l5-5 5 5 3-3 5 5M16 9h.01",
  leaf: "M20 4C9 4 4 9 6 18c9 2 14-3 14-14zM3 21l10-10",
  history: "M9 6h12M9 12h12M9 18h12M4 6h.01M4 12h.01M4 18h.01",
  settings:
    "M3 7h10M19 7h2M3 17h2M11 17h10M16 4a3 3 0 1 0 0 6 3 3 0 0 0 0-6M8 14a3 3 0 1 0 0 6 3 3 0 0 0 0-6",
  globe: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18M3 12h18M12 3c-5 5-5 13 0 18 5-5 5-13 0-18",
  tick: "M4 13l5 5L20 7",
  cross: "M6 6l12 12M18 6L6 18",
  save: "M12 4v11M7 11l5 5 5-5M4 20h16",
  share: "M12 15V3M8 7l4-4 4 4M7 11H5v10h14V11h-2",
  bin: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
  healthy: "M12 2a10 10 0 1 0 0 20 10 10 0 0 0 0-20M7 12.5l3.5 3.5L17 9",
  problem: "M12 3L1.5 21h21zM12 10v5M12 18h.01",
  result: "M12 2a10 10 0 1 0 0 20 10 10 0 0 0 0-20M12 11v6M12 7.5h.01",
  unsure: "M12 1l11 11-11 11L1 12zM9.5 10a2.5 2.5 0 1 1 4 2c-1 .7-1.5 1-1.5 2M12 17h.01",
  retake: "M20 12a8 8 0 1 1-3-6.2M18 2v5h-5",
};

export const $ = (selector) => document.querySelector(selector);

// As in h("p.quiet", { id: "note" }, "text", child). The attributes may be left out, and a falsy child is.
export function h(tag, ...parts) {
  const [name, ...classes] = tag.split(".");
  const node = document.createElement(name);
  if (classes.length) node.classList.add(...classes);
  for (const [key, value] of Object.entries(parts[0]?.constructor === Object ? parts.shift() : {})) {
    if (typeof value === "function") node[key] = value;
    else if (value !== false && value !== undefined) node.setAttribute(key, value === true ? "" : value);
  }
  return fill(node, parts);
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return node;
}

export function icon(name) {
  const [svg, path] = ["svg", "path"].map((tag) =>
    document.createElementNS("http://www.w3.org/2000/svg", tag),
  );
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("aria-hidden", "true");
  svg.dataset.icon = name;
  path.setAttribute("d", ICONS[name]);
  return fill(svg, path);
}

export function openDialog(title, ...children) {
  const dialog = h(
    "dialog",
    { "aria-label": title, onclose: () => dialog.remove() },
    h("div.stack", h("h2", title), children),
  );
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

// Asks page.js to draw the screen again.
export const redraw = () => dispatchEvent(new Event("redraw"));
