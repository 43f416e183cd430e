"""Run or test phytolab from a checkout, on any system. Each task first creates .venv, if it is missing."""

import argparse
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from contextlib import suppress
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent
VENV = CHECKOUT / ".venv"
PINNED = ("--constraint", CHECKOUT / "constraints.txt")
PYTEST = ("pytest", "--numprocesses", "2", "--dist", "loadfile", "-m")


def place(name: str) -> Path:
    return Path(sysconfig.get_path(name, "venv", {"base": VENV, "platbase": VENV}))


def call(program: str, *arguments: object, cwd: Path | None = CHECKOUT, **environment: str) -> None:
    """Run one of .venv's programs, and stop if it fails."""
    command = [place("scripts") / program, *map(str, arguments)]
    if code := subprocess.run(command, cwd=cwd, env=os.environ | environment).returncode:
        sys.exit(code)


def pip(*arguments: object) -> None:
    call("python", "-m", "pip", "install", *arguments)


def install(extra: str = "") -> None:
    done = VENV / f".installed-{extra or 'plain'}"
    changed = max((CHECKOUT / name).stat().st_mtime for name in ("pyproject.toml", "constraints.txt"))
    if done.exists() and done.stat().st_mtime >= changed:
        return
    if not (3, 11) <= sys.version_info < (3, 14):
        sys.exit(f"phytolab needs Python 3.11 to 3.13, and this is {sys.version.split()[0]}.")
    if not shutil.which("pip", path=place("scripts")):
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    if not (place("purelib") / "torch").exists():
        install_fitting_torch()
    pip(*PINNED, "--editable", f".[{extra}]" if extra else ".")
    # With src/ on the path, a checkout named phytolab beside a script cannot pass for the package.
    (place("purelib") / "phytolab-src.pth").write_text(os.path.relpath(CHECKOUT / "src", place("purelib")))
    done.touch()


def install_fitting_torch() -> None:
    """pip's own torch has CUDA on Linux and lacks it on Windows, whatever the machine. uv has the others."""
    has_gpu = bool(shutil.which("nvidia-smi"))
    if (sys.platform, has_gpu) not in (("linux", False), ("win32", True)):
        return
    if not has_own_index():
        pip("--quiet", "uv")
        with suppress(SystemExit):  # uv has said why
            fitting = ("--python", VENV, "--torch-backend=auto", "torch", "torchvision")
            call("uv", "pip", "install", *PINNED, *fitting)
            return
    cost = "may leave this machine's GPU idle" if has_gpu else "may bring 5 GB of CUDA libraries"
    print(f"torch comes from pip's index, and {cost}. `phytolab doctor` tells.")


def has_own_index() -> bool:
    """Whoever has pointed pip at a mirror wants every package from there."""
    command = [place("scripts") / "python", "-m", "pip", "config", "list"]
    settings = subprocess.run(command, capture_output=True, check=True).stdout
    return b"index-url" in settings or b"no-index" in settings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    tasks = parser.add_subparsers(dest="task", required=True)
    tasks.add_parser("run", help="`phytolab fit` on PHOTOS, or a demo").add_argument("photos", nargs="?")
    tasks.add_parser("test", help="ruff, import-linter, mypy and pytest")
    tasks.add_parser("test-slow", help="the tests that start browsers, kernels or whole studies")
    tasks.add_parser("fuzz", help="feed the readers bad input").add_argument("minutes", nargs="?", default=60)
    tasks.add_parser("install", help="only create .venv").add_argument("extras", nargs="?", default="")
    given = parser.parse_args()
    match given.task:
        case "run":
            install()
            job = ("fit", f"data.root={given.photos}") if given.photos else ("train", "experiment=demo")
            call("phytolab", *job, cwd=None)
        case "test":
            install("dev")
            for check in ("ruff", "check"), ("ruff", "format", "--check"), ("lint-imports",), ("mypy",):
                call(*check)
            call(*PYTEST, "not slow", OMP_NUM_THREADS="1")
        case "test-slow":
            install("dev")
            call(*PYTEST, "slow", OMP_NUM_THREADS="1")
        case "fuzz":
            install("dev,fuzz")
            call("python", "fuzz/run.py", "--minutes", given.minutes)
        case "install":
            install(given.extras)


if __name__ == "__main__":
    main()
