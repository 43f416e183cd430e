"""Write the tables of docs/configuration.md from config/keys.py and the defaults in conf/."""

import re
from collections import defaultdict
from functools import cache
from pathlib import Path

import yaml

from phytolab.config.keys import FUSION, NETWORK, NO_RESULT, PHOTOS, PIXELS, SPLIT, TABLES, TRAINING, Key
from phytolab.config.trees import value_at

ROOT = Path(__file__).parents[1]
CONF, PAGE = ROOT / "conf", ROOT / "docs" / "configuration.md"
SHARED = CONF / "job.yaml"  # by the verbs, whose own files override it
CHANGES = {
    NO_RESULT: "nothing",
    TRAINING: "training",
    PHOTOS: "photos",
    SPLIT: "split",
    PIXELS: "pixels",
    NETWORK: "network",
    FUSION: "fusion",
}


@cache
def read(path: Path) -> dict:
    return yaml.safe_load(path.read_text(encoding="utf-8")) or {}


def shown(value: object) -> str:
    if "model.recipe" in str(value):
        return "the model's"
    text = yaml.safe_dump([value], default_flow_style=True, sort_keys=False, width=1000).strip()[1:-1]
    return "`runs/DATE_TIME`" if "${now:" in text else f"`{text}`"


def by_file(values: dict[str, object]) -> str:
    """One value, or each with the files that have it."""
    files = defaultdict(list)
    for name, value in values.items():
        if value is not None:
            files[shown(value)].append(f"`{name}`")
    if len(files) == 1 and None not in values.values():
        return next(iter(files))
    return "; ".join(f"{value} for {', '.join(names)}" for value, names in files.items())


def default(key: Key) -> str:
    verbs = sorted(set(CONF.glob("*.yaml")) - {SHARED})
    if (CONF / key.name).is_dir():
        lists = {verb.stem: read(verb)["defaults"] for verb in verbs}
        chosen = {verb: value_at(item, key.name) for verb, items in lists.items() for item in items
                  if value_at(item, key.name)}  # fmt: skip
        brought = any(f"override /{key.name}@" in file.read_text() for file in CONF.glob("model/*.yaml"))
        return by_file(chosen) + ", or the model's" * (brought and bool(chosen))
    own = {
        verb.stem: value
        for verb in verbs
        for file in (SHARED, verb)
        if (value := value_at(read(file), key.name)) is not None
    }
    if own and not key.name.startswith("model."):  # which a model's file overrides
        empty = all(isinstance(value, dict) and not any(value.values()) for value in own.values())
        section = any(other.name.startswith(f"{key.name}.") for table in TABLES.values() for other in table)
        return "" if empty or section else by_file(own)
    group, _, name = key.name.partition(".")
    values = {file.stem: value_at(read(file), name) for file in sorted(CONF.glob(f"{group}/*.yaml"))}
    if group in ("data", "model") and values:
        return "the set's" * (name in ("name", "published")) if group == "data" else "the model's"
    return by_file(values)


def table(keys: tuple[Key, ...]) -> str:
    rows = ["| Key | Default | Changes | Meaning |", "|---|---|---|---|"]
    for key in keys:
        changes = next((word for meaning, word in CHANGES.items() if meaning in key.meaning), "the result")
        rows.append(f"| `{key.name}` | {default(key)} | {changes} | {key.description} |")
    return "\n".join(rows) + "\n"


def current(page: str) -> str:
    return re.sub(
        r"(<!-- keys: (\w+) -->\n)(\|.*\n)*", lambda found: found[1] + table(TABLES[found[2]]), page
    )


if __name__ == "__main__":
    PAGE.write_text(current(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
