"""How many disguised copies are grouped with their original or known by its fingerprint, and how many
unrelated photos are taken for copies.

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
from phytolab.data.grouping.fingerprints import fingerprints_of
from phytolab.data.index.layouts import index
from phytolab.data.index.source import Source
from phytolab.data.photo_set import survey_photos
from phytolab.deploy.seen import find_seen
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
            name = f"{random.choice('ab')}/{random.getrandbits(64):x}.jpg"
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
        out = Path(scratch) / "set"
        for label in "ab":
            (out / label).mkdir(parents=True)
        truth = write_set(photos, originals, out, copies, background)
        surveyed = survey_photos(Source(out))
        found = truth.merge(surveyed.table, on="path", validate="1:1")
        real, made = found[found["kind"] == ""], found[found["kind"] != ""]

        def seen(rows: pd.DataFrame, learned: pd.DataFrame) -> pd.Series:
            paths = list(rows["path"])
            return rows["path"].isin(find_seen(fingerprints_of(surveyed, learned), out, paths))

        new = pd.factorize(real["known"])[0] % 4 == 0
        known, mistaken = seen(made, real), seen(real[new], real[~new])

    joined = made["group"] == made["source"].map(real.set_index("source")["group"])
    hits = pd.DataFrame({"joined": joined, "known": known})
    rows = [(kind, len(some), *some.sum()) for kind, some in [*hits.groupby(made["kind"]), ("all", hits)]]
    show_table("Copies", ["disguise", "copies", "joined", "known by a fingerprint"], rows)
    say(f"Known by an unrelated photo's fingerprint: {mistaken.sum()} of {len(mistaken)} originals.")
    merged = real.groupby("group")["known"].transform("nunique") > 1
    say(f"Merged with an unrelated photo: {merged.sum()} of {len(real)} originals ({merged.mean():.2%}).")
    for _, sources in real[merged].groupby("group")["source"]:
        say("  " + " + ".join(originals["path"].iloc[sources]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--table", type=Path, help="columns path, group and fold")
    parser.add_argument("--folds", type=int, nargs="+")
    parser.add_argument("--copies", type=int, default=1000)
    parser.add_argument("--background", choices=["plain", "scene"])
    main(**vars(parser.parse_args()))
