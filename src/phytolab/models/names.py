"""What a network is called, from its settings. It needs no torch."""

from typing import Any

MOBILENET_WEIGHTS = "mobilenetv2_100.ra_in1k"  # timm's, from which every table of stages starts


def network_name(model: dict[str, Any]) -> str:
    """`model.name` alone names only the backbone."""
    if "_target_" in model:
        return model["_target_"].removeprefix("__main__.")
    if members := model.get("members"):
        return " + ".join(map(network_name, members.values()))
    pyramid = model.get("pyramid", "none")
    return model["name"] if pyramid == "none" else f"{model['name']} with a {pyramid} pyramid"
