// Loads the bundle that lies beside the page, and predicts with it.

import * as ort from "./onnxruntime.js";
import { answer } from "./answers.js";
import { loadPixels } from "./photo.js";
import { sides } from "./resize.js";
import { judge } from "./verdicts.js";

export async function loadPredictor() {
  const integrity = await (await download("integrity.json")).json();
  const bytes = async (name) => (await download(name, integrity[name])).arrayBuffer();
  const json = async (name) => (await download(name, integrity[name])).json();
  const session = async (name) => ort.InferenceSession.create(await bytes(name));

  const [bundle, verdicts, wasmBinary] = await Promise.all([
    json("bundle.json"),
    json("verdicts.json"),
    bytes("onnxruntime.wasm"),
  ]);
  // Threads would need headers that a plain static host does not send.
  Object.assign(ort.env.wasm, { wasmBinary, numThreads: 1 });
  const network = await session("model.onnx");
  const head = bundle.fused && (await session("head.onnx"));

  async function infer(pixels) {
    const shape = [1, ...sides(bundle.preprocess.size), 3];
    const { logits, embeddings } = await network.run({ pixels: new ort.Tensor(pixels, shape) });
    if (!head) return [logits.data, embeddings.data];
    const fused = await head.run({ features: embeddings });
    return [fused.logits.data, fused.embeddings.data];
  }

  async function predict(file) {
    const [logits, embedding] = await infer(await loadPixels(file, bundle.preprocess, bundle.decoding));
    const answers = answer(bundle, logits);
    return { answers, verdict: judge(verdicts, embedding, answers.map((each) => each.confidence)) };
  }

  return { targets: bundle.targets, predict };
}

async function download(name, integrity) {
  const response = await fetch(name, { integrity, cache: "no-cache" }).catch(() => null);
  if (!response?.ok) throw new Error(`${name} is missing or damaged. Check the connection and reload.`);
  return response;
}
