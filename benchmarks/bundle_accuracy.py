"""What export costs on the held-out photos, which had no say in it, for each run and pooled.

python benchmarks/bundle_accuracy.py RUNS... --bundles FOLDER
"""

from pathlib import Path

import cyclopts
import pandas as pd

from phytolab.data.cache import digest
from phytolab.deploy.bundle import is_bundle, read_bundle
from phytolab.deploy.export import export
from phytolab.deploy.predictor import Predictor
from phytolab.runs import Run, find_runs


def counts(run: Run, bundle: Path) -> dict[str, object]:
    if not is_bundle(bundle):
        export(run.folder, bundle)
    expected = run.predictions
    results = Predictor.load(bundle).predict_many(run.root / path for path in expected["path"])
    found = pd.DataFrame([vars(prediction) for _, prediction in results])
    return {
        "precision": read_bundle(bundle).precision,
        "MB": sum(graph.stat().st_size for graph in bundle.glob("*.onnx")) / 1e6,
        "photos": len(expected),
        "run right": (expected["predicted"] == expected["label"]).sum(),
        "bundle right": (found["label"] == expected["label"]).sum(),
        "same class": (found["label"] == expected["predicted"]).sum(),
        "same verdict": (found["verdict"] == expected["verdict"]).sum(),
    }


def main(*runs: Path, bundles: Path) -> None:
    """Bundles already in `bundles` are used again, so a stopped benchmark carries on."""
    found = [run for run in find_runs(runs) if run.done and run.predictions is not None]
    rows = {str(run.folder): counts(run, bundles / digest([str(run.folder), run.metrics])) for run in found}
    table = pd.DataFrame.from_dict(rows, orient="index")
    print(table.to_string(float_format="{:.2f}".format))
    pooled = 100 * table.loc[:, "run right":].sum() / table["photos"].sum()
    print("\nPooled, %:", ", ".join(f"{name} {share:.2f}" for name, share in pooled.items()))
    print(f"Loss: {pooled['run right'] - pooled['bundle right']:.2f} points")


if __name__ == "__main__":
    cyclopts.run(main)
