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
async function decode(file, size, { draft_floor, background }) {
  const [first, second] = new Uint8Array(await file.slice(0, 2).arrayBuffer());
  const isJpeg = first === 0xff && second === 0xd8;
  // Training turns a photo upright by its EXIF tag, and ignores its colour profile.
  const bitmap = await createImageBitmap(file, { colorSpaceConversion: "none" }).catch(() => {
    throw new Error("This browser cannot read that file. Choose a JPEG or PNG photo.");
  });
  const spare = Math.min(bitmap.width, bitmap.height) / Math.max(size, draft_floor);
  try {
    return averageBlocks(bitmap, (isJpeg && [8, 4, 2].find((factor) => factor <= spare)) || 1, background);
  } finally {
    bitmap.close();
  }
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
