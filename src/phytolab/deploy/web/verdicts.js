// The verdict, as phytolab.models.verdicts gives it.

export function judge(verdicts, embedding, confidences) {
  if (!(distance(verdicts, embedding) <= verdicts.max_distance)) return "unfamiliar";
  const thresholds = [verdicts.min_confidence].flat();
  return confidences.every((confidence, i) => confidence >= thresholds[i]) ? "confident" : "unsure";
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
