// Cuts the outputs of after.onnx into an answer for each target.

export function answers(targets, outputs) {
  const [probabilities, chosen, amounts] = ["probabilities", "chosen", "amounts"].map((name) => [...(outputs[name] ?? [])]);
  return targets.map((target, i) => {
    const count = target.classes.length;
    const answer = { target, confidence: outputs.confidences[i], probabilities: probabilities.splice(0, count) };
    if (target.kind === "amount") {
      const [value, low, high] = amounts.splice(0, 3).map((number) => (Number.isNaN(number) ? null : number));
      return { ...answer, value, low, high };
    }
    const names = chosen.splice(0, count).flatMap((yes, place) => (yes ? [target.classes[place]] : []));
    return { ...answer, value: target.kind === "tags" ? names : names[0] };
  });
}
