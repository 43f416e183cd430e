"""How the photos were divided: in plain words for the top of a page, and for the methods paragraph."""

from collections.abc import Iterator, Sequence

from phytolab.evaluation.headline import asked
from phytolab.evaluation.site_tables import BySite
from phytolab.evaluation.sweeps.configurations import Result
from phytolab.output.wording import counted, percent
from phytolab.reports.methods.phrases import any_of, listed
from phytolab.reports.methods.training import augmentation
from phytolab.runs import optimism

PROTOCOLS = {
    "grouped": (
        "Grouped protocol.",
        "Related photos, such as copies, crops and bursts, form a group, and no group is on both sides of "
        "the split. The held-out photos decided nothing: every choice was made on separate validation ones.",
    ),
    "given": (
        "Given split or folds.",
        "The held-out part came with the photos, and is scored as it is. No copy or other relative that "
        "phytolab found was learned from. Every choice was made on validation photos.",
    ),
    "sites": (
        "Sites protocol.",
        "Every photo was answered by a model that had seen no photo of its site, nor a copy on another. "
        "Every choice was made on validation photos of the other sites.",
    ),
    "random": (
        "Random protocol.",
        "Photos were split without regard to copies and bursts, and none was found on both sides. The "
        "held-out photos decided nothing: every choice was made on separate validation ones.",
    ),
}
GIVEN_GROUPS = (
    "Grouped protocol.",
    "The groups came from the label table. None is on both sides of the split, and nor is any copy. The "
    "held-out photos decided nothing: every choice was made on separate validation ones.",
)
NOTHING_HELD_OUT = (
    "There is no held-out score.",
    "A final model holds no photos out. Its validation photos tuned it, so figures on them are optimistic: "
    "quote those of a k-fold run with the same settings.",
)


def describe_protocol(*results: Result) -> tuple[str, str]:
    """A headline and its explanation. Of several folds, the one that leaks most speaks for all."""
    worst = max(results, key=lambda result: (result.metrics["optimistic"], result.metrics["leaked"]))
    metrics = worst.metrics
    if not worst.holds_out:
        return NOTHING_HELD_OUT
    if reason := optimism(metrics):
        several = len({result.split for result in results}) > 1
        which = f"Take fold {metrics['fold']}. " * several
        return "These figures are optimistic.", f"They say little about new plants. {which}{reason}"
    protocol = metrics["protocol"]
    return GIVEN_GROUPS if protocol == "grouped" and metrics.get("groups_given") else PROTOCOLS[protocol]


def describe_split(results: Sequence[Result]) -> Iterator[str]:
    first = results[0]
    yield _split(results)
    if first.metrics["protocol"] == "paper":
        copies = (augmentation(result.config["enlarge"]) for result in results)
        yield f"The copies got {listed(copies, 'or')}."
    which = "Any further division" if first.metrics["protocol"] in ("given", "sites") else "The split"
    yield f"{which} had seed {any_of(result.config['split']['seed'] for result in results)}."
    if first.config["split"].get("like") and first.metrics["protocol"] in ("grouped", "random"):
        yield "Photos known from an earlier run kept their folds, and only new ones were dealt."
    if any(result.config["model"].get("start_from") for result in results):
        yield "Training continued from an earlier model, whose photos and their relatives were not held out."
    yield from _relatives(results)


def _split(results: Sequence[Result]) -> str:
    first, used = results[0], len({result.split for result in results})
    plan, protocol, photos = first.config["split"], first.metrics["protocol"], first.photos
    if blend := first.metrics.get("fit"):
        used = blend["folds"]
    originals = photos.total() // (1 + plan["copies"] if protocol == "paper" else 1)
    opening = f"The {originals:,} photos {asked(first.targets)}"
    if not first.holds_out:
        return (
            f"{opening} were pooled, and {photos['val']:,} of them served for validation; none was held out."
        )
    folds = f"split into {plan['folds']} stratified folds"
    held = "one part was held out" if used == 1 else f"each of {used} folds was held out in turn"
    if protocol != "given" and not blend and used < plan["folds"]:
        numbers = listed(sorted({result.metrics["fold"] for result in results}))
        held = f"fold {numbers} was held out" if used == 1 else f"folds {numbers} were held out in turn"
    if protocol == "paper":
        return (
            f"{opening} each got {counted(plan['copies'], 'augmented copy', 'augmented copies')} and were "
            f"then {folds}; {held} and also served for validation, so the scores are optimistic."
        )
    group = "given group" if first.metrics.get("groups_given") else "group of related photos"
    how = {
        "grouped": f"were {folds} that keep each {group} whole",
        "random": f"were {folds} without regard to related photos",
        "given": "came already split into parts",
        "sites": "were split by site",
    }[protocol]
    if sites := BySite.of(first.metrics):
        held = f"each of {used} sites was held out in turn" if used > 1 else "one site was held out"
        if len(sites.names) > used:
            held = f"{len(sites.names)} sites were dealt whole into {used} folds, each held out in turn"
    if blend:
        return f"{opening} {how}; {held}, and the scores are those of all held-out predictions together."
    share = photos["val"] / (photos["train"] + photos["val"])
    return f"{opening} {how}; {held}. Of the other photos, {percent(share, 0)} served for validation."


def _relatives(results: Sequence[Result]) -> Iterator[str]:
    if dropped := max(len(result.metrics["dropped"]) for result in results):
        photos = counted(dropped, "photo")
        most = f"up to {photos} a fold" if len({result.split for result in results}) > 1 else photos
        yield f"Copies and other relatives of scored photos were dropped from training ({most})."
    if any(result.metrics["optimistic"] and result.metrics["protocol"] != "paper" for result in results):
        yield "Copies or other relatives of scored photos were learned from, so the scores are optimistic."
