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
