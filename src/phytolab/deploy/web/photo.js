// From a photo's file to its pixels, as training decodes them. The resize is in before.onnx.

import { failure, inspect } from "./formats.js";

const MIN_SIDE = 32;
const KEPT_SIDE = 1024;
const LEAST_KEPT_SIDE = 800;
const KEPT_QUALITY = 0.85;

// An upright canvas in sRGB. A large photo is reduced by averaging blocks, which before.onnx carries on.
export async function decode(file, { side, max_pixels, background, colour_profiles }) {
  if (!file.size) throw failure("empty");
  const data = await file.arrayBuffer();
  const header = inspect(data);
  if (!header.whole) throw failure("cut-off");
  if (header.width * header.height > max_pixels) throw failure("too-large");
  // A browser would also act on a PNG's gamma and chromaticity chunks, which training does not read.
  const colours = { colorSpaceConversion: colour_profiles && (header.profile ?? true) ? "default" : "none" };
  const frame = header.format === "jpeg" && (await draft(data, header, halvings(header, side), colours));
  const bitmap = await createImageBitmap(frame || new Blob([data]), colours).catch(() => {
    throw failure(["heif", "other"].includes(header.format) ? "unsupported-format" : "not-a-photo");
  });
  try {
    if (Math.min(bitmap.width, bitmap.height) < MIN_SIDE) throw failure("too-small");
    const count = frame ? 0 : halvings(bitmap, side);
    let canvas = drawn(bitmap, count ? 1 / 2 : 1, background);
    for (let done = 1; done < count; done++) canvas = drawn(canvas, 1 / 2, background);
    return canvas;
  } finally {
    bitmap.close();
    if (frame) frame.close();
  }
}

// As many as training would make, if they leave enough for the picture that is kept.
function halvings({ width, height }, side) {
  const spare = Math.min(Math.min(width, height) / side, Math.max(width, height) / LEAST_KEPT_SIDE);
  return [3, 2, 1].find((count) => 2 ** count <= spare) ?? 0;
}

// Chromium can reduce a JPEG as it decodes, to the very pixels that Pillow gets, and several times as fast.
// Asked for a pixel more, it still gives that size. A browser that scales in another way does not.
let drafts = "ImageDecoder" in globalThis;

async function draft(data, header, count, colours) {
  if (!drafts || !count) return null;
  const [width, height] = [header.width, header.height].map((length) => Math.ceil(length / 2 ** count));
  const decoder = new ImageDecoder({ data, type: "image/jpeg", desiredWidth: width + 1, desiredHeight: height + 1, ...colours });
  const { image } = await decoder.decode().catch(() => ({}));
  decoder.close();
  if (!image) return null;
  if (image.displayWidth * image.displayHeight === width * height) return image;
  image.close();
  drafts = false;
  return null;
}

// At exactly a half, the plainest smoothing is the mean of four pixels.
function drawn(source, scale, background, imageSmoothingQuality = "low") {
  const [width, height] = [source.width, source.height].map((length) => Math.max(Math.round(length * scale), 1));
  const canvas = new OffscreenCanvas(width, height);
  const context = canvas.getContext("2d", { willReadFrequently: true });
  if (!context) throw failure("too-large");
  Object.assign(context, { fillStyle: background, imageSmoothingQuality });
  context.fillRect(0, 0, width, height);
  context.drawImage(source, 0, 0, width, height);
  return canvas;
}

export function rgb(canvas) {
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  const out = new Uint8Array((data.length / 4) * 3);
  for (let from = 0, to = 0; from < data.length; from += 4, to += 3) {
    out[to] = data[from];
    out[to + 1] = data[from + 1];
    out[to + 2] = data[from + 2];
  }
  return out;
}

// A JPEG to keep, with none of the photo's metadata.
export function keepsake(canvas) {
  const scale = KEPT_SIDE / Math.max(canvas.width, canvas.height);
  return (scale < 1 ? drawn(canvas, scale, "white", "high") : canvas).convertToBlob({ type: "image/jpeg", quality: KEPT_QUALITY });
}
