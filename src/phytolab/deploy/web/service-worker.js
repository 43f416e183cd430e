// Serves the site from the phone, once every file of it is there.
// Export puts FILES and INDEX before these lines, so a new export is a new worker.

const { scope } = registration;
const FAMILY = `phytolab ${scope} `;
const CACHE = `${FAMILY}files`; // shared with files.js, as is the form of a key

// A key holds the checksum, so a new export downloads only the files that have changed.
const keyOf = ({ name, integrity }) => `${scope}${name}?${integrity}`;

async function missingFrom(cache) {
  const stored = new Set((await cache.keys()).map(({ url }) => url));
  return FILES.filter((file) => !stored.has(keyOf(file)));
}

// On a first visit the page has stored everything. After a new export, the old one serves until this is done.
async function store() {
  const cache = await caches.open(CACHE);
  for (const file of await missingFrom(cache)) {
    const response = await fetch(file.name, { integrity: file.integrity, cache: "reload" });
    await cache.delete(keyOf(file)); // for WebKit, as in files.js
    await cache.put(
      keyOf(file),
      new Response(await response.blob(), { headers: { "content-type": file.type } }),
    );
  }
  await skipWaiting();
}

async function dropOlderFiles() {
  const cache = await caches.open(CACHE);
  const wanted = new Set(FILES.map(keyOf));
  for (const { url } of await cache.keys()) if (!wanted.has(url)) await cache.delete(url);
  for (const name of await caches.keys())
    if (name.startsWith(FAMILY) && name !== CACHE) await caches.delete(name);
  await clients.claim();
}

async function stored(name) {
  const cache = await caches.open(CACHE);
  if ((await missingFrom(cache)).length) return undefined;
  if (name === "integrity.json")
    return new Response(JSON.stringify(FILES), { headers: { "x-all-stored": "yes" } });
  // Many hosts add lines of their own to a page, so that it could not be checked.
  if (name === "" || name === "index.html")
    return new Response(INDEX, { headers: { "content-type": "text/html" } });
  const file = FILES.find((each) => each.name === name);
  return file && cache.match(keyOf(file));
}

async function answer(request) {
  const [name] = request.url.slice(scope.length).split(/[?#]/);
  return (await stored(name).catch(() => undefined)) ?? fetch(request);
}

addEventListener("install", (event) => event.waitUntil(store()));
addEventListener("activate", (event) => event.waitUntil(dropOlderFiles()));
addEventListener(
  "fetch",
  (event) => event.request.url.startsWith(scope) && event.respondWith(answer(event.request)),
);
