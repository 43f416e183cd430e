import ast
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

CHECKOUT = Path(__file__).parents[1]


def test_the_wheel_holds_every_file_of_the_package_and_of_conf(tmp_path):
    expected = set()
    for folder, inside in (("src/phytolab", "phytolab"), ("conf", "phytolab/conf")):
        copy = shutil.copytree(
            CHECKOUT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("__pycache__")
        )
        expected |= {
            f"{inside}/{path.relative_to(copy).as_posix()}" for path in copy.rglob("*") if path.is_file()
        }
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(CHECKOUT / name, tmp_path)
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--no-isolation"], cwd=tmp_path, check=True)
    [wheel] = (tmp_path / "dist").iterdir()
    assert {name for name in zipfile.ZipFile(wheel).namelist() if name.startswith("phytolab/")} == expected


def test_every_library_that_the_source_imports_is_declared():
    def plain(name):
        return re.match(r"[\w.-]+", name)[0].lower().replace("_", "-")

    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    extras = [
        line for name, lines in project["optional-dependencies"].items() if name != "dev" for line in lines
    ]
    declared = set(map(plain, project["dependencies"] + extras))
    imported = set()
    for path in (CHECKOUT / "src").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                imported.add((getattr(node, "module", None) or node.names[0].name).partition(".")[0])
    owners = packages_distributions()
    libraries = imported - sys.stdlib_module_names - {"phytolab"}
    # An extra that `dev` leaves out is not installed, and goes by its module's name.
    assert {name for name in libraries if declared.isdisjoint(map(plain, owners.get(name, [name])))} == set()


def test_the_runtime_is_this_release_and_asks_for_nothing_that_phytolab_does_not():
    whole, runtime = (
        tomllib.loads((CHECKOUT / folder / "pyproject.toml").read_text())["project"]
        for folder in (".", "runtime")
    )
    for key in "version", "requires-python", "scripts":
        assert runtime[key] == whole[key]
    assert set(runtime["dependencies"]).union(*runtime["optional-dependencies"].values()) < set(
        whole["dependencies"]
    )


def test_a_folder_named_phytolab_beside_a_script_does_not_hide_the_package(tmp_path):
    (tmp_path / "phytolab" / "runs").mkdir(parents=True)
    script = "from phytolab import audit; from phytolab.runs import Run; import phytolab.conf"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
