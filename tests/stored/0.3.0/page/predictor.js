// Loads the bundle that lies beside the page, and predicts with it.

import * as ort from "./onnxruntime.js";
import { loadPixels } from "./photo.js";
import { judge, softmax } from "./verdicts.js";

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
    const { size } = bundle.preprocess;
    const { logits, embeddings } = await network.run({ pixels: new ort.Tensor(pixels, [1, size, size, 3]) });
    if (!head) return [logits.data, embeddings.data];
    const fused = await head.run({ features: embeddings });
    return [fused.logits.data, fused.embeddings.data];
  }

  async function predict(file) {
    const [logits, embedding] = await infer(await loadPixels(file, bundle.preprocess, bundle.decoding));
    const probabilities = softmax(logits, bundle.temperature);
    const ranking = bundle.classes
      .map((name, i) => ({ name, probability: probabilities[i] }))
      .sort((a, b) => b.probability - a.probability);
    return { ranking, verdict: judge(verdicts, embedding, probabilities) };
  }

  return { classes: bundle.classes, predict };
}

async function download(name, integrity) {
  const response = await fetch(name, { integrity, cache: "no-cache" }).catch(() => null);
  if (!response?.ok) throw new Error(`${name} is missing or damaged. Check the connection and reload.`);
  return response;
}
