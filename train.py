"""`python train.py KEY=VALUE…` is `phytolab train KEY=VALUE…`."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path

if __name__ == "__main__":
    if find_spec("phytolab"):
        from phytolab.cli import main

        sys.argv.insert(1, "train")
        main()
    elif (installed := Path(__file__).parent / ".venv/bin/phytolab").exists():
        os.execv(installed, [installed, "train", *sys.argv[1:]])
    else:
        sys.exit("This Python lacks phytolab. Run `python make.py install`, and activate .venv.")
