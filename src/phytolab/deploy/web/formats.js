// What a file's bytes say of it. Browsers show the top half of a cut-off photo, and never say why one fails.

export class Failure extends Error {}

export const failure = (code) => Object.assign(new Failure(code), { code });

// `format` is missing for what is no photo. A JPEG and a PNG also have a `width` and `height`, as stored.
export function inspect(buffer) {
  const bytes = new Uint8Array(buffer);
  const start = String.fromCharCode(...bytes.subarray(0, 16));
  const [format, [, read] = []] = Object.entries(FORMATS).find(([, [opening]]) => opening.test(start)) ?? [];
  try {
    return { format, whole: true, ...read?.(new DataView(buffer), bytes) };
  } catch (error) {
    if (error instanceof RangeError) return { format, whole: false }; // it read past the end
    throw error;
  }
}

const FORMATS = {
  jpeg: [/^\xff\xd8\xff/, jpeg],
  png: [/^\x89PNG/, png],
  webp: [/^RIFF....WEBP/s, (view) => ({ whole: view.getUint32(4, true) + 8 <= view.byteLength })],
  bmp: [/^BM....\0\0\0\0/s, (view) => ({ whole: view.getUint32(2, true) <= view.byteLength })],
  gif: [/^GIF8[79]a/],
  heif: [/^....ftyp(hei|hev|mif1|msf1|avi[fs])/s, boxes],
  other: [/^(II\*\0|MM\0\*|\xff\x0a|\0\0\0\x0c(jP  |JXL )|P[56]\s)/], // TIFF, raw, JPEG XL, JPEG 2000, PPM
};

const FRAMES = [0xc0, 0xc1, 0xc2];
const START_OF_SCAN = 0xda;

// The end marker must come after the pixels: a thumbnail before them has its own.
function jpeg(view, bytes) {
  let size;
  let at = 2;
  for (let marker; marker !== START_OF_SCAN; at += 2 + view.getUint16(at + 2)) {
    while (view.getUint8(at) !== 0xff || view.getUint8(at + 1) === 0xff) at++;
    marker = view.getUint8(at + 1);
    if (FRAMES.includes(marker)) size = { height: view.getUint16(at + 5), width: view.getUint16(at + 7) };
  }
  let end = bytes.length - 1;
  while (end > at && !(bytes[end] === 0xd9 && bytes[end - 1] === 0xff)) end--;
  return { ...size, whole: end > at };
}

function png(view, bytes) {
  const chunks = new Set();
  for (let at = 8; !chunks.has("IEND"); ) {
    const next = at + 12 + view.getUint32(at);
    chunks.add(String.fromCharCode(...bytes.subarray(at + 4, at + 8)));
    at = next;
  }
  return { width: view.getUint32(16), height: view.getUint32(20), profile: chunks.has("iCCP") };
}

function boxes(view, bytes) {
  for (let at = 0, length; (length = view.getUint32(at)) >= 8; at += length) {
    if (String.fromCharCode(...bytes.subarray(at + 4, at + 8)) === "mdat") return { whole: at + length <= bytes.length };
  }
}
