// From a photo's file to the pixels that the model saw in training.

import { clahe, median } from "./filters.js";
import { resize } from "./resize.js";

// A multiple of every draft factor. Phones refuse a canvas as large as their own photos.
const STRIP = 256;

export async function loadPixels(file, preprocess, decoding) {
  let picture = resize(await decode(file, preprocess.size, decoding), preprocess.size);
  if (preprocess.median) picture = median(picture, preprocess.median);
  if (preprocess.clahe_clip) picture = clahe(picture, preprocess.clahe_clip, preprocess.clahe_tiles);
  return new Uint8Array(picture.data.buffer);
}

// Training reads a JPEG at a half, a quarter or an eighth of its size where that leaves enough pixels.
// It turns a photo upright by its EXIF tag, as browsers do, and ignores its colour profile.
async function decode(file, size, { draft_floor, background }) {
  const { width, height } = await uprightSize(file);
  const [first, second] = new Uint8Array(await file.slice(0, 2).arrayBuffer());
  const spare = first === 0xff && second === 0xd8 ? Math.min(width, height) / Math.max(size, draft_floor) : 1;
  const factor = [8, 4, 2].find((factor) => factor <= spare) ?? 1;
  const reduced = factor > 1 && (await draft(file, Math.ceil(width / factor), Math.ceil(height / factor)));
  const bitmap = await createImageBitmap(reduced || file, { colorSpaceConversion: "none" }).catch(unreadable);
  try {
    return averageBlocks(bitmap, reduced ? 1 : factor, background);
  } finally {
    bitmap.close();
    if (reduced) reduced.close();
  }
}

async function uprightSize(file) {
  const image = new Image();
  const loaded = new Promise((onload, onerror) => Object.assign(image, { onload, onerror }));
  image.src = URL.createObjectURL(file);
  await loaded.finally(() => URL.revokeObjectURL(image.src)).catch(unreadable);
  return { width: image.naturalWidth, height: image.naturalHeight };
}

// Chromium can reduce a JPEG as it decodes, to the very pixels that Pillow gets. Without that, null.
async function draft(file, desiredWidth, desiredHeight) {
  if (!globalThis.ImageDecoder) return null;
  const options = { type: "image/jpeg", desiredWidth, desiredHeight, colorSpaceConversion: "none" };
  const decoder = new ImageDecoder({ data: await file.arrayBuffer(), ...options });
  const { image } = await decoder.decode().catch(unreadable).finally(() => decoder.close());
  if (image.displayWidth === desiredWidth && image.displayHeight === desiredHeight) return image;
  image.close();
  return null;
}

function unreadable() {
  throw new Error("This browser cannot read that file. Choose a JPEG or PNG photo.");
}

function averageBlocks(bitmap, factor, background) {
  const [width, height] = [bitmap.width, bitmap.height].map((side) => Math.ceil(side / factor));
  const data = new Uint8ClampedArray(width * height * 3);
  const canvas = Object.assign(document.createElement("canvas"), { width: bitmap.width, height: STRIP });
  const context = canvas.getContext("2d", { willReadFrequently: true });
  context.fillStyle = background;
  let next = 0;
  for (let top = 0; top < bitmap.height; top += STRIP) {
    context.fillRect(0, 0, bitmap.width, STRIP);
    context.drawImage(bitmap, 0, -top);
    const strip = context.getImageData(0, 0, bitmap.width, Math.min(STRIP, bitmap.height - top));
    for (let y = 0; y < strip.height; y += factor) {
      for (let x = 0; x < strip.width; x += factor) {
        for (let channel = 0; channel < 3; channel++) data[next++] = blockMean(strip, x, y, factor, channel);
      }
    }
  }
  return { data, width, height };
}

function blockMean({ data, width, height }, left, top, side, channel) {
  const right = Math.min(left + side, width);
  const bottom = Math.min(top + side, height);
  let sum = 0;
  for (let y = top; y < bottom; y++) {
    for (let x = left; x < right; x++) sum += data[(y * width + x) * 4 + channel];
  }
  return sum / ((right - left) * (bottom - top));
}
