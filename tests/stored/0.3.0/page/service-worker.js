const VERSION = "e3ba4ae17e6c067f5ae3";
const INTEGRITY = {
  "./": "",
  "integrity.json": "",
  "app.webmanifest": "",
  "filters.js": "",
  "icon.svg": "",
  "page.css": "",
  "page.js": "",
  "photo.js": "",
  "predictor.js": "",
  "resize.js": "",
  "verdicts.js": "",
  "bundle.json": "sha256-oIrZ96Pd5la0+NLjGyuWhHc/UyG5MvGErdbR9VLTRlo=",
  "model.onnx": "sha256-ynP7py5EKZwyozQrgPNz16Bv2eY5wMets7v4vejL35c=",
  "onnxruntime.js": "sha256-Ub1xaBdXZzJKsKz8/EypSglqOCbj66yczE8ZXrhl+N0=",
  "onnxruntime.wasm": "sha256-S4hMIDsPpI0Fe+MzLGVRP/hao8W93WlGrMD6t+zaAB0=",
  "verdicts.json": "sha256-DSUSErrFgba9pFhpNX9jVA61Qx36L9/nnu9kik9pZ1I="
};

// Stores the whole site on the first visit, and serves it from there ever after.
// Export puts VERSION and INTEGRITY before these lines, so a new export is a new worker.

// Several models may share a host, each in its own folder.
const FAMILY = `phytolab ${registration.scope} `;
const CACHE = FAMILY + VERSION;

async function store() {
  const requests = Object.entries(INTEGRITY).map(
    ([name, integrity]) => new Request(name, { integrity, cache: "no-cache" }),
  );
  await (await caches.open(CACHE)).addAll(requests);
  await skipWaiting();
}

async function dropOlderVersions() {
  const older = (await caches.keys()).filter((name) => name.startsWith(FAMILY) && name !== CACHE);
  await Promise.all(older.map((name) => caches.delete(name)));
  await clients.claim();
}

async function answer(request) {
  // Some hosts redirect index.html to its folder, and a browser refuses a stored redirect.
  const url = request.url.replace(`${registration.scope}index.html`, registration.scope);
  return (await caches.match(url, { cacheName: CACHE, ignoreSearch: true, ignoreVary: true })) ?? fetch(request);
}

addEventListener("install", (event) => event.waitUntil(store()));
addEventListener("activate", (event) => event.waitUntil(dropOlderVersions()));
addEventListener("fetch", (event) => event.respondWith(answer(event.request)));
