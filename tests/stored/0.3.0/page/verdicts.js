// Calibrated probabilities and the verdict, as phytolab.evaluation computes them.

export function softmax(logits, temperature) {
  const top = Math.max(...logits);
  const weights = Array.from(logits, (logit) => Math.exp((logit - top) / temperature));
  const total = weights.reduce((a, b) => a + b);
  return weights.map((weight) => weight / total);
}

export function judge(verdicts, embedding, probabilities) {
  if (!(distance(verdicts, embedding) <= verdicts.max_distance)) return "unfamiliar";
  return Math.max(...probabilities) >= verdicts.min_confidence ? "confident" : "unsure";
}

export function distance({ centres, axes }, embedding) {
  const length = Math.max(Math.sqrt(dot(embedding, embedding)), 1e-12);
  const squared = centres.map((centre) => {
    const offset = centre.map((value, i) => embedding[i] / length - value);
    return axes.reduce((rest, axis) => rest - dot(axis, offset) ** 2, dot(offset, offset));
  });
  return Math.sqrt(Math.max(Math.min(...squared), 0));
}

const dot = (a, b) => a.reduce((sum, value, i) => sum + value * b[i], 0);
