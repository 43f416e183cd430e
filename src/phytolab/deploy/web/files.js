// Downloads the site's files, checks each against its checksum, and stores it for service-worker.js to serve.

const LIST = "integrity.json";
const STALLED = 30_000; // milliseconds without a byte

// Several models may share a host, each in its own folder.
export const FOLDER = new URL("./", location).href;

const unfinished = new Map(); // by name: the pieces of a download that broke off

const failure = (code, file) => Object.assign(new Error(`${file}: ${code}`), { code, file });
const keyOf = ({ name, integrity }) => `${FOLDER}${name}?${integrity}`;
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

// Each file's name, type, bytes and integrity, and whether the page needs it `first`.
export async function listFiles() {
  const response = await fetch(LIST, { cache: "no-store" }).catch(() =>
    Promise.reject(failure("dropped", LIST)),
  );
  return response.json().catch(() => Promise.reject(failure("damaged", LIST)));
}

// The service worker marks its answer only after it has found every file.
export async function worksOffline() {
  if (!navigator.serviceWorker?.controller) return false;
  const response = await fetch(LIST, { cache: "no-store" }).catch(() => null);
  return Boolean(response?.headers.has("x-all-stored"));
}

// Gives the `contents` by name, and whether all are `stored`: plain http stores nothing, nor does a full disk.
export async function fetchFiles(files, onProgress = () => {}) {
  const cache = await globalThis.caches?.open(`phytolab ${FOLDER} files`).catch(() => undefined);
  const contents = new Map();
  const arrived = new Map();
  const total = sum(files.map(({ bytes }) => bytes));
  let stored = Boolean(cache);

  async function get(file) {
    let content = await cache
      ?.match(keyOf(file))
      .then((response) => response?.blob())
      .catch(() => undefined);
    if (!content) {
      content = await download(file, cache ? "reload" : "no-cache", (bytes) => {
        arrived.set(file, bytes);
        onProgress(sum([...arrived.values()]), total);
      });
      if (cache) await store(cache, file, content).catch(() => (stored = false));
    }
    arrived.set(file, file.bytes);
    contents.set(file.name, content);
  }

  // All must have ended before a retry may start any of them again.
  const failed = (await Promise.allSettled(files.map(get))).find(({ status }) => status === "rejected");
  if (failed) throw failed.reason;
  return { contents, stored };
}

// A private session of WebKit can lose an entry, and then ignores a `put` under its key until it is deleted.
async function store(cache, file, content) {
  await cache.delete(keyOf(file));
  await cache.put(keyOf(file), new Response(content));
}

async function download(file, cache, onProgress) {
  const pieces = unfinished.get(file.name) ?? [];
  unfinished.set(file.name, pieces);
  await receive(file, pieces, cache, onProgress).catch(() => Promise.reject(failure("dropped", file.name)));
  unfinished.delete(file.name);
  const content = new Blob(pieces, { type: file.type });
  if (!(await isIntact(content, file.integrity))) throw failure("damaged", file.name);
  return content;
}

// Adds to `pieces`. It carries on from their end where the host allows that.
async function receive({ name, bytes }, pieces, cache, onProgress) {
  let received = sum(pieces.map(({ length }) => length));
  const headers = received && received < bytes ? { range: `bytes=${received}-` } : {};
  const patience = new AbortController();
  const wait = () => setTimeout(() => patience.abort(), STALLED);
  let timer = wait();
  try {
    const response = await fetch(name, { cache, headers, signal: patience.signal });
    if (response.status >= 500) throw new Error(response.statusText);
    if (response.status !== 206) received = pieces.length = 0;
    const reader = response.body.getReader();
    for (let piece; (piece = (await reader.read()).value);) {
      clearTimeout(timer);
      timer = wait();
      pieces.push(piece);
      onProgress(Math.min((received += piece.length), bytes));
    }
    // Some browsers take a closed connection for the file's end.
    if (received < Number(response.headers.get("content-length"))) throw new Error("cut short");
  } finally {
    clearTimeout(timer);
  }
}

// Unlike crypto.subtle, this also works over plain http.
async function isIntact(content, integrity) {
  const url = URL.createObjectURL(content);
  const intact = await fetch(url, { integrity })
    .then((response) => response.blob())
    .catch(() => false);
  URL.revokeObjectURL(url);
  return Boolean(intact);
}
