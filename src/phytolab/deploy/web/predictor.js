// The model, as the page sees it. It runs in a worker, so that the page never stalls.

import { answers } from "./answers.js";
import { failure } from "./formats.js";

// `read(name)` promises the bytes of one of the site's files. Resolves once the model has checked itself.
export async function loadPredictor(read) {
  if (!canRun()) throw failure("no-webassembly");
  const engine = JSON.parse(new TextDecoder().decode(await read("engine.json")));
  const buffers = await Promise.all([engine.runtime, engine.picture, ...engine.graphs].map((name) => read(name)));
  const worker = new Worker(new URL("model-worker.js", import.meta.url), { type: "module" });
  const ask = questionsTo(worker);
  await ask({ start: { engine, buffers } }, buffers).catch((error) => {
    worker.terminate();
    throw error;
  });

  async function predict(file) {
    const { outputs, picture } = await ask({ file });
    const quality = Object.keys(engine.limits).find((name) => outputs[name][0] < engine.limits[name]) ?? null;
    return { answers: answers(engine.targets, outputs), verdict: outputs.verdict[0], quality, picture };
  }

  return { targets: engine.targets, predict };
}

// A module whose one function has a local vector. The runtime needs SIMD.
const WITH_SIMD = [0, 97, 115, 109, 1, 0, 0, 0, 1, 4, 1, 96, 0, 0, 3, 2, 1, 0, 10, 6, 1, 4, 1, 1, 123, 11];

function canRun() {
  const needed = ["WebAssembly", "Worker", "OffscreenCanvas", "DecompressionStream"];
  return needed.every((name) => globalThis[name]) && WebAssembly.validate(new Uint8Array(WITH_SIMD));
}

// The worker gets one question at a time.
function questionsTo(worker) {
  const stopped = new Promise((resolve) => {
    worker.onerror = ({ message }) => resolve({ error: { message: message ?? "model-worker.js did not load" } });
  });
  let last = Promise.resolve();
  return async (question, transfer = []) => {
    last = last.then(() => {
      worker.postMessage(question, transfer);
      return Promise.race([new Promise((resolve) => (worker.onmessage = ({ data }) => resolve(data))), stopped]);
    });
    const { result, error } = await last;
    if (error) throw Object.assign(new Error(), error);
    return result;
  };
}
