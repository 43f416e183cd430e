// The resize of training, bit for bit: Pillow's bilinear filter, which widens as the photo shrinks.
// A picture is {data, width, height}, with three bytes for each pixel, row by row.

const ONE = 2 ** 22; // Pillow weighs pixels in fixed point.

export function resize(picture, size) {
  return shrinkRowsAndTranspose(shrinkRowsAndTranspose(picture, size), size);
}

function shrinkRowsAndTranspose({ data, width, height }, size) {
  const out = new Uint8ClampedArray(size * height * 3);
  for (let x = 0; x < size; x++) {
    const { first, weights } = filterAt(x, width, size);
    for (let y = 0; y < height; y++) {
      for (let channel = 0; channel < 3; channel++) {
        const start = (y * width + first) * 3 + channel;
        let sum = ONE / 2;
        for (let i = 0; i < weights.length; i++) sum += weights[i] * data[start + 3 * i];
        out[(x * height + y) * 3 + channel] = Math.floor(sum / ONE);
      }
    }
  }
  return { data: out, width: height, height: size };
}

function filterAt(x, width, size) {
  const scale = width / size;
  const reach = Math.max(scale, 1);
  const centre = (x + 0.5) * scale;
  const first = Math.max(Math.trunc(centre - reach + 0.5), 0);
  const end = Math.min(Math.trunc(centre + reach + 0.5), width);
  const triangle = Array.from({ length: end - first }, (_, i) =>
    Math.max(1 - Math.abs((first + i - centre + 0.5) / reach), 0),
  );
  const total = triangle.reduce((a, b) => a + b);
  return { first, weights: triangle.map((weight) => Math.round((weight / total) * ONE)) };
}
