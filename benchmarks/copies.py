"""How many disguised copies join their original, and how many unrelated photos are merged.

    python benchmarks/copies.py PHOTOS [--table FOLDS.csv --folds 2 3 4] [--background plain|scene]

The copies get new names and no metadata, so only their pixels can give them away. Photos count as unrelated
unless the table gives them the same `group`. With `--background`, a leaf shape cut from each photo is first
laid on one background that never moves.
"""

import argparse
import os
import tempfile
from pathlib import Path
from random import Random

import pandas as pd
from disguises import DISGUISES, disguise, lay_on
from PIL import Image

from phytolab.data.decode import decode
from phytolab.data.index.layouts import index
from phytolab.data.index.source import Source
from phytolab.data.photo_set import survey_photos
from phytolab.output.terminal import say, show_table


def write_set(
    root: Path, originals: pd.DataFrame, out: Path, copies: int, background: str | None
) -> pd.DataFrame:
    """The originals and their copies as files, and a table of which is which."""
    random, kinds, rows = Random(0), list(DISGUISES), []
    scene = decode(root / originals["path"].iloc[0], 0).image.resize((256, 256))
    backdrop = {None: None, "scene": scene, "plain": Image.new("RGB", scene.size, "gainsboro")}[background]
    wanted = pd.Series([kinds[number % len(kinds)] for number in range(copies)])
    wanted = wanted.groupby([random.randrange(1, len(originals)) for _ in wanted]).agg(list)
    for source, (path, group) in enumerate(originals[["path", "group"]].to_numpy()):
        image = decode(root / path, 0).image
        if backdrop:
            image = lay_on(backdrop, image, random)
        for kind in ["", *wanted.get(source, [])]:
            name = f"photos/{random.getrandbits(64):x}.jpg"
            (disguise(image, kind, random) if kind else image).save(out / name, quality=85)
            rows.append({"path": name, "source": source, "known": group, "kind": kind})
    return pd.DataFrame(rows)


def main(
    photos: Path, table: Path | None, folds: list[int] | None, copies: int, background: str | None
) -> None:
    originals = pd.read_csv(table) if table else pd.DataFrame(map(vars, index(Source(photos)).entries))
    if folds:
        originals = originals[originals["fold"].isin(folds)]
    if not table:
        originals["group"] = originals["path"]
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["PHYTOLAB_CACHE"] = f"{scratch}/cache"
        (out := Path(scratch) / "set" / "photos").mkdir(parents=True)
        truth = write_set(photos, originals, out.parent, copies, background)
        found = truth.merge(survey_photos(Source(out.parent)).table, on="path", validate="1:1")

    real, made = found[found["kind"] == ""], found[found["kind"] != ""]
    joined = made["group"] == made["source"].map(real.set_index("source")["group"])
    rows = [(kind, len(hits), f"{hits.mean():.1%}") for kind, hits in joined.groupby(made["kind"])]
    show_table(
        "Copies that joined",
        ["disguise", "copies", "joined"],
        [*rows, ("all", len(made), f"{joined.mean():.1%}")],
    )
    merged = real.groupby("group")["known"].transform("nunique") > 1
    say(f"Merged with an unrelated photo: {merged.sum()} of {len(real)} originals ({merged.mean():.2%}).")
    for _, sources in real[merged].groupby("group")["source"]:
        say("  " + " + ".join(originals["path"].iloc[sources]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--table", type=Path, help="columns path, group and fold")
    parser.add_argument("--folds", type=int, nargs="+")
    parser.add_argument("--copies", type=int, default=1200)
    parser.add_argument("--background", choices=["plain", "scene"])
    main(**vars(parser.parse_args()))
