// Keeps the checks and their pictures in IndexedDB.
// What a full disk refuses waits in memory, and is tried again.

import { FOLDER } from "./files.js";

const FORMAT = 1;
const STORES = ["checks", "pictures"];

const waiting = { checks: new Map(), pictures: new Map() }; // by id
let last = Promise.resolve();
let opened = true;

export const allKept = () => !waiting.checks.size;

// Whether the last `allChecks` had the stored ones too.
export const allListed = () => opened;

// The newest first.
export const allChecks = () =>
  inTurn(async () => {
    // A disk can be too full even to open the database. What waits must still be there to save.
    const [stored] = await transact("readonly", (checks) => [checks.getAll()]).catch((error) =>
      allKept() ? Promise.reject(error) : [],
    );
    opened = Boolean(stored);
    const byId = new Map([...(stored ?? []).map((check) => [check.id, check]), ...waiting.checks]);
    return [...byId.values()].sort((a, b) => b.time - a.time);
  });

export const findChecks = (ids) => inTurn(() => find("checks", ids)).then((checks) => checks.filter(Boolean));

// JPEG files, as ArrayBuffers: Safari cannot always store a Blob.
export const findPictures = (ids) => inTurn(() => find("pictures", ids));

export const addCheck = (check, picture) =>
  inTurn(() => {
    waiting.checks.set(check.id, check);
    waiting.pictures.set(check.id, picture);
    return write();
  });

// Any change makes the copy that was saved elsewhere out of date.
export const changeChecks = (ids, changes) =>
  change(ids, (check) => ({ ...check, saved: false, ...changes }));

// A check that has changed since it was packed, as by a late location, is not the one in the file.
export function markSaved(packed) {
  const asPacked = new Map(packed.map((check) => [check.id, JSON.stringify(check)]));
  const isAsPacked = (check) => JSON.stringify(check) === asPacked.get(check.id);
  return change([...asPacked.keys()], (check) => ({ ...check, saved: check.saved || isAsPacked(check) }));
}

export const deleteChecks = (ids) =>
  inTurn(async () => {
    for (const id of ids) for (const store of STORES) waiting[store].delete(id);
    await transact("readwrite", (...stores) => stores.flatMap((store) => ids.map((id) => store.delete(id))));
    return write();
  });

// Room is made in other apps, and a phone may end a hidden page without a warning.
document.addEventListener("visibilitychange", () => allKept() || inTurn(write));

const change = (ids, changed) =>
  inTurn(async () => {
    const checks = await find("checks", ids).catch((error) => {
      dispatchEvent(new Event("historyfailed"));
      throw error;
    });
    for (const check of checks.filter(Boolean)) waiting.checks.set(check.id, changed(check));
    return write();
  });

// So that a screen shows the note that was typed just before it opened.
function inTurn(work) {
  const result = last.then(work);
  last = result.catch(() => {});
  return result;
}

async function find(store, ids) {
  const isWaiting = (id) => waiting[store].has(id);
  const get = (...stores) => ids.map((id) => stores[STORES.indexOf(store)].get(id));
  const stored = ids.every(isWaiting) ? [] : await transact("readonly", get);
  return ids.map((id, i) => waiting[store].get(id) ?? stored[i]);
}

// New checks go one by one, so that as many are kept as there is room for.
async function write() {
  const changed = [...waiting.checks.keys()].filter((id) => !waiting.pictures.has(id));
  try {
    for (const ids of [changed, ...[...waiting.pictures.keys()].map((id) => [id])].filter(
      ({ length }) => length,
    )) {
      await transact("readwrite", (checks, pictures) => [
        ...ids.map((id) => checks.put(waiting.checks.get(id))),
        ...ids
          .filter((id) => waiting.pictures.has(id))
          .map((id) => pictures.put(waiting.pictures.get(id), id)),
      ]);
      for (const id of ids) for (const store of STORES) waiting[store].delete(id);
    }
  } catch (error) {
    console.warn(error);
  }
  dispatchEvent(new Event("historywritten"));
}

// `ask` makes requests of the stores, and this gives their results. All of them happen, or none.
async function transact(mode, ask) {
  const database = await open(); // each time, since a phone closes a hidden page's connections
  const transaction = database.transaction(STORES, mode, { durability: "strict" });
  database.close();
  return new Promise((resolve, reject) => {
    transaction.onabort = () => reject(transaction.error);
    try {
      const requests = ask(...STORES.map((name) => transaction.objectStore(name)));
      transaction.oncomplete = () => resolve(requests.map(({ result }) => result));
    } catch (error) {
      transaction.abort();
      reject(error);
    }
  });
}

const open = () =>
  new Promise((resolve, reject) => {
    const request = indexedDB.open(`phytolab ${FOLDER}`, FORMAT);
    request.onupgradeneeded = () => {
      request.result.createObjectStore("checks", { keyPath: "id" });
      request.result.createObjectStore("pictures");
    };
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
