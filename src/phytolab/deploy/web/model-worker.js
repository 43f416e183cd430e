// Decodes photos and runs the graphs on them, for predictor.js.

import { Failure, failure } from "./formats.js";
import * as ort from "./onnxruntime.js";
import { decode, keepsake, rgb } from "./photo.js";

let decoding;
const sessions = [];

onmessage = async ({ data }) => {
  try {
    postMessage({ result: await (data.start ? start(data.start) : examine(data.file)) });
  } catch (error) {
    postMessage({ error: { message: String(error?.message ?? error), ...(error instanceof Failure && { code: error.code }) } });
  }
};

async function start({ engine, buffers: [runtime, picture, ...graphs] }) {
  decoding = engine.decoding;
  const unpacked = new Response(runtime).body.pipeThrough(new DecompressionStream("gzip"));
  // Threads would need headers that a plain static host does not send.
  Object.assign(ort.env.wasm, { wasmBinary: await new Response(unpacked).arrayBuffer(), numThreads: 1 });
  for (const graph of graphs) sessions.push(await ort.InferenceSession.create(graph));

  // By way of a canvas, like any photo: some privacy settings spoil what is read from one.
  const outputs = await infer(await decode(new Blob([picture]), decoding));
  for (const [name, { values, leeway }] of Object.entries(engine.known)) {
    const gap = Math.hypot(...values.map((value, i) => value - outputs[name][i]));
    if (!(gap <= leeway)) throw failure("wrong-arithmetic");
  }
}

async function examine(file) {
  const canvas = await decode(file, decoding);
  return { outputs: await infer(canvas), picture: await keepsake(canvas) };
}

// Each graph takes its inputs from those before it. A fused head calls the embeddings its features.
async function infer(canvas) {
  const tensors = { image: new ort.Tensor(rgb(canvas), [canvas.height, canvas.width, 3]) };
  for (const session of sessions) {
    const inputs = session.inputNames.map((name) => [name, tensors[name === "features" ? "embeddings" : name]]);
    Object.assign(tensors, await session.run(Object.fromEntries(inputs)));
  }
  const { image, pixels, ...outputs } = tensors;
  return Object.fromEntries(Object.entries(outputs).map(([name, { data }]) => [name, data]));
}
