"""Sites, such as farms, seasons or cameras: which there are, and which of them a `fold` means."""

import re

import pandas as pd

from phytolab.data.index.listing import class_key, some
from phytolab.data.index.source import OWN_CAMERA, OWN_DAY
from phytolab.errors import UserError, did_you_mean

UNKNOWN = "unknown"


def recorded_sites(facts: pd.DataFrame) -> dict[str, pd.Series]:
    """From a survey's facts, by the value of `data.columns.site` that asks for them."""
    return {
        OWN_DAY: pd.to_datetime(facts["taken"], unit="s").dt.strftime("%Y-%m-%d").fillna(UNKNOWN),
        OWN_CAMERA: facts["camera"].replace("", UNKNOWN),
    }


def in_one_spelling(sites: pd.Series) -> pd.Series:
    """The commonest. As two sites, `North` would be learned from while `north` is held out."""
    sites = sites.fillna("").astype(str)
    counts = sites.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    spellings: dict[str, str] = {}
    return sites.map({name: spellings.setdefault(class_key(name), name) for name in counts.index})


def require_sites(table: pd.DataFrame, sites: pd.Series | None) -> pd.Series:
    if sites is None:
        raise UserError(
            "protocol=sites needs each photo's site. Name the label table's column, as in "
            "data.columns.site=farm, or take what the photos record: "
            f"data.columns.site={OWN_DAY} or data.columns.site={OWN_CAMERA}."
        )
    if len(lacking := table["path"][sites == ""]):
        raise UserError(
            f"data.columns.site: no site is given for {some(lacking)}. A photo of the held-out site must "
            "not be learned from, so fill in every cell, or remove those rows."
        )
    if sites.nunique() < 2:
        raise UserError(
            f"data.columns.site: every photo is of {sites.iloc[0]!r}, and protocol=sites needs two sites. "
            "Name another column, or leave protocol out."
        )
    return sites


def in_order(sites: pd.Series) -> list[str]:
    """A site's number is its place here: by name, but a site that is called 2 is number 2 if it can be."""
    names = sorted(set(sites), key=_as_people_sort)
    numerals = {str(place) for place in range(len(names))}.intersection(names)
    others = (name for name in names if name not in numerals)
    return [str(place) if str(place) in numerals else next(others) for place in range(len(names))]


def site_number(sites: pd.Series, fold: int | str) -> int:
    """`fold` is a site's name or its number."""
    names = in_order(sites)
    if (key := class_key(str(fold))) in (keys := list(map(class_key, names))):
        return keys.index(key)
    if isinstance(fold, int) and fold < len(names):
        return fold
    raise UserError(
        f"fold={fold} is no site. Give one of the names {some(list(map(repr, names)), 12)}, "
        f"or a number from 0 to {len(names) - 1}.{did_you_mean(str(fold), names)}"
    )


def with_sites(table: pd.DataFrame, sites: pd.Series) -> pd.DataFrame:
    """Groups that only repeat the sites give way to the detected ones, since validation takes a group."""
    table = table.assign(site=sites)
    repeats = len(table.drop_duplicates(["site", "group"])) == sites.nunique() == table["group"].nunique()
    return table.assign(group=table["related"].astype(str)) if repeats and "related" in table else table


def _as_people_sort(name: str) -> tuple[list[str], str]:
    """`plot 2` comes before `plot 10`."""
    return [
        part.rjust(20, "0") if part.isdecimal() else part for part in re.split(r"(\d+)", name.casefold())
    ], name
