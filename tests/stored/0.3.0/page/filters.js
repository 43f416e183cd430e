// The median filter and CLAHE as OpenCV computes them, on a square picture.

export function median({ data, width: size }, window) {
  const out = new Uint8ClampedArray(data.length);
  const reach = window >> 1;
  const inside = (i) => Math.min(Math.max(i, 0), size - 1);
  const values = new Uint8Array(window * window);
  for (let y = 0; y < size; y++) {
    for (let x = 0; x < size; x++) {
      for (let channel = 0; channel < 3; channel++) {
        let count = 0;
        for (let dy = -reach; dy <= reach; dy++) {
          for (let dx = -reach; dx <= reach; dx++) {
            values[count++] = data[(inside(y + dy) * size + inside(x + dx)) * 3 + channel];
          }
        }
        out[(y * size + x) * 3 + channel] = values.sort()[count >> 1];
      }
    }
  }
  return { data: out, width: size, height: size };
}

// Equalises the L of LAB in each tile, and blends the four tiles around each pixel.
export function clahe({ data, width: size }, clip, tiles) {
  const lab = mapPixels(data, toLab);
  const side = Math.ceil(size / tiles);
  const tables = Array.from({ length: tiles }, (_, row) =>
    Array.from({ length: tiles }, (_, column) =>
      equaliser(tileHistogram(lab, size, column * side, row * side, side), side * side, clip),
    ),
  );
  const neighbours = Array.from({ length: size }, (_, i) => {
    const position = i / side - 0.5;
    const before = Math.floor(position);
    return [Math.max(before, 0), Math.min(before + 1, tiles - 1), position - before];
  });
  neighbours.forEach(([top, bottom, down], y) => {
    neighbours.forEach(([left, right, across], x) => {
      const i = (y * size + x) * 3;
      const blend = (row) => row[left][lab[i]] * (1 - across) + row[right][lab[i]] * across;
      lab[i] = blend(tables[top]) * (1 - down) + blend(tables[bottom]) * down;
    });
  });
  return { data: mapPixels(lab, toRgb), width: size, height: size };
}

function tileHistogram(lab, size, left, top, side) {
  const mirrored = (i) => (i < size ? i : 2 * (size - 1) - i);
  const histogram = new Int32Array(256);
  for (let y = top; y < top + side; y++) {
    for (let x = left; x < left + side; x++) histogram[lab[(mirrored(y) * size + mirrored(x)) * 3]]++;
  }
  return histogram;
}

function equaliser(histogram, area, clip) {
  const limit = Math.max(Math.trunc((clip * area) / 256), 1);
  const excess = histogram.reduce((sum, count) => sum + Math.max(count - limit, 0), 0);
  const clipped = histogram.map((count) => Math.min(count, limit) + (excess >> 8));
  const rest = excess % 256;
  for (let i = 0; i < rest; i++) clipped[i * Math.trunc(256 / rest)]++;
  let below = 0;
  return Uint8ClampedArray.from(clipped, (count) => ((below += count) * 255) / area);
}

function mapPixels(data, convert) {
  const out = new Uint8ClampedArray(data.length);
  for (let i = 0; i < data.length; i += 3) out.set(convert(data[i], data[i + 1], data[i + 2]), i);
  return out;
}

// sRGB to XYZ and back, with XYZ relative to the D65 white.
const WHITE = [0.950456, 1, 1.088754];
const TO_XYZ = [
  [0.412453, 0.35758, 0.180423],
  [0.212671, 0.71516, 0.072169],
  [0.019334, 0.119193, 0.950227],
].map((row, i) => row.map((weight) => Math.round((4096 * weight) / WHITE[i])));
const TO_RGB = [
  [3.240479, -1.53715, -0.498535],
  [-0.969256, 1.875991, 0.041556],
  [0.055648, -0.204043, 1.057311],
].map((row) => row.map((weight, i) => weight * WHITE[i]));

// CLAHE magnifies small errors in L, so this direction keeps OpenCV's fixed-point tables.
const table = (length, top, scale, f) => Array.from({ length }, (_, i) => Math.round(scale * f(i / top)));
const LINEAR = table(256, 255, 2040, (v) => (v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4));
const ROOT = table(3072, 2040, 2 ** 15, (v) => (v < 216 / 24389 ? (v * 841) / 108 + 16 / 116 : Math.cbrt(v)));

function toLab(red, green, blue) {
  const [x, y, z] = TO_XYZ.map(
    ([r, g, b]) => ROOT[Math.round((r * LINEAR[red] + g * LINEAR[green] + b * LINEAR[blue]) / 4096)],
  );
  const descale = (value) => Math.round(value / 2 ** 15);
  return [descale(296 * y - 40.8 * 2 ** 15), descale(500 * (x - y)) + 128, descale(200 * (y - z)) + 128];
}

function toRgb(lightness, a, b) {
  const middle = (lightness / 2.55 + 16) / 116;
  const [x, y, z] = [middle + (a - 128) / 500, middle, middle - (b - 128) / 200].map((v) =>
    v > 6 / 29 ? v ** 3 : ((v - 16 / 116) * 108) / 841,
  );
  return TO_RGB.map((row) => {
    const v = row[0] * x + row[1] * y + row[2] * z;
    return 255 * (v <= 0.0031308 ? 12.92 * v : 1.055 * v ** (1 / 2.4) - 0.055);
  });
}
