// The label table that the page saves. data/index/worksheet.py lays it out, and the indexer reads it back.

const NO_TAG = "healthy";

// The classes that a cell names, as in data/target.py.
const namesIn = (target, cell) => (!cell ? [] : target.kind === "tags" ? cell.split(";") : [cell]);

// A decision is a cell for each target, or null for a photo that is dropped.
function decidedRow(row, decision, targets) {
  const cells = [...row];
  if (!decision) return cells.with(-1, "dropped");
  targets.forEach((target, place) => {
    const cell = decision[place];
    const spread = target.ticks?.map((tag) => cell && (namesIn(target, cell).includes(tag) ? "1" : "0")) ?? [cell];
    target.columns.forEach((column, number) => (cells[column] = spread[number]));
  });
  const [now, first] = ["columns", "twins"].map((key) => targets.flatMap((target) => target[key].map((c) => cells[c])));
  const changed = now.some((cell, number) => cell !== first[number]);
  return cells.with(-1, !first.some(Boolean) ? "added" : changed ? "changed" : "kept");
}

// As output/files.py writes it: no spreadsheet takes a cell for a formula, and Excel finds the encoding.
function savedTable({ table, targets }, decisions) {
  const rows = table.rows.flatMap((row, number) => {
    const path = row[table.path];
    if (decisions.has(path)) return [decidedRow(row, decisions.get(path), targets)];
    return number < table.listed ? [row] : [];
  });
  const harmless = (cell) => (/^'*[=+\-@\t\r]/.test(cell) && !/^-\d+(\.\d+)?$/.test(cell) ? `'${cell}` : cell);
  const quoted = (cell) => (/[",;\r\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell);
  const text = [table.headers, ...rows].map((row) => `${row.map(harmless).map(quoted).join(",")}\r\n`).join("");
  return /[^\0-\x7f]/.test(text) ? `\ufeff${text}` : text;
}
