// From a network's outputs to each target's answer, as phytolab.models.calibration computes it and
// phytolab.deploy.prediction words it.

export const readable = (name) => name.replaceAll("_", " ");
export const shown = ({ display_names }, name) =>
  Object.hasOwn(display_names, name) ? display_names[name] : readable(name);

export function answer({ targets, calibrations, temperature }, logits) {
  let end = 0;
  return targets.map((target, i) => {
    const kind = KINDS[target.kind];
    const outputs = Array.from(logits.slice(end, (end += kind.width(target.classes.length))));
    return { target, ...kind.answer(target, calibrations?.[i] ?? { temperature }, outputs) };
  });
}

// A sentence, in a part for each target. Tags come first, and need no name before them.
export function clauses(answers) {
  const bare = answers.filter(({ target }) => target.kind === "tags" || !target.name);
  const named = answers.filter((each) => !bare.includes(each));
  const parts = [...bare.map(({ text }) => text), ...named.map(({ target, text }) => `${readable(target.name)}: ${text}`)];
  return parts.map((part, i) => (i + 1 < parts.length ? `${part}; ` : part));
}

const KINDS = {
  label: { width: (classes) => classes, answer: label },
  grade: { width: (classes) => classes - 1, answer: grade },
  amount: { width: () => 1, answer: amount },
  tags: { width: (classes) => classes, answer: tags },
};

function label(target, { temperature }, outputs) {
  const top = Math.max(...outputs);
  const weights = outputs.map((output) => Math.exp((output - top) / temperature));
  const total = weights.reduce((a, b) => a + b);
  return oneClass(target, outputs.indexOf(top), weights.map((weight) => weight / total));
}

function grade(target, calibration, outputs) {
  const above = chances(calibration, outputs).sort((a, b) => b - a);
  const probabilities = [1, ...above].map((reached, i) => reached - (above[i] ?? 0));
  return oneClass(target, above.filter((chance) => chance > 0.5).length, probabilities);
}

function oneClass(target, chosen, probabilities) {
  const value = target.classes[chosen];
  return { value, text: shown(target, value), confidence: probabilities[chosen], probabilities };
}

function tags(target, calibration, outputs) {
  const probabilities = chances(calibration, outputs);
  const found = probabilities.map((chance, i) => chance >= calibration.thresholds[i]);
  const value = target.classes.filter((_, i) => found[i]);
  const names = (value.length ? value : ["healthy"]).map((name) => shown(target, name));
  const last = names.pop();
  return {
    value,
    text: names.length ? `${names.join(", ")} and ${last}` : last,
    confidence: probabilities.reduce((all, chance, i) => all * (found[i] ? chance : 1 - chance), 1),
    probabilities,
  };
}

function chances({ slopes, intercepts }, outputs) {
  return outputs.map((output, i) => 1 / (1 + Math.exp(-(output * slopes[i] + intercepts[i]))));
}

function amount(target, { edges, margins, least, most, blind_width }, [output]) {
  const possible = (number) => Math.min(Math.max(number, least ?? -Infinity), most ?? Infinity);
  const value = possible(output);
  if (!margins.length) return { value, text: written(value), confidence: 0, probabilities: [] };
  const margin = margins[edges.filter((edge) => edge < output).length];
  const [low, high] = [possible(value - margin), possible(value + margin)];
  return {
    value,
    text: `${written(value)} (${written(low)} to ${written(high)})`,
    confidence: blind_width ? Math.max(1 - (high - low) / blind_width, 0) : 0,
    probabilities: [],
  };
}

// The unit is not known, so to three significant digits.
function written(number) {
  const size = number ? Math.floor(Math.log10(Math.abs(number))) : 2;
  const digits = Math.min(Math.max(2 - size, 0), 9);
  return number.toLocaleString("en-US", { minimumFractionDigits: digits, maximumFractionDigits: digits });
}
