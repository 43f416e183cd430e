"""The user's own Python files: where they are, a digest of their text, and importing them as they are now."""

import ast
import hashlib
import importlib
import site
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from phytolab.data.cache import digest
from phytolab.errors import UserError, cause_of, did_you_mean

_LIBRARIES = [
    Path(folder).resolve()
    for folder in (*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib"))
] + [Path(__file__).resolve().parents[1]]

_imported: dict[Path, str] = {}  # each own file, and the digest of the files that it was imported among
_on_path: set[str] = set()


def is_own(file: str | None) -> bool:
    """Whether this module's file is the user's to edit, and not part of Python or an installed library."""
    if not file or not file.endswith(".py"):
        return False
    path = Path(file).resolve()
    return "site-packages" not in path.parts and not any(map(path.is_relative_to, _LIBRARIES))


def code_digest(target: str, folders: Sequence[Path]) -> str | None:
    """Of the target's file and the own files that it imports, or None for a library's. It runs nothing."""
    root = _root(target, folders)
    return _digest(_sources(target, root)) if root else None


def locate(key: str, target: str, folders: Sequence[Path]) -> Any:
    """What a dotted name stands for."""
    first, *rest = target.split(".")
    if not rest or not all(word.isidentifier() for word in (first, *rest)):
        raise UserError(f"{key}._target_ is a module and a name in it, such as mine.Loss, and not {target}.")
    if root := _root(target, folders):
        _prepare_import(root, _sources(target, root))
    found = _import(key, first)
    if found is None:
        places = " or ".join(map(str, folders))
        hint = did_you_mean(first, [file.stem for folder in folders for file in folder.glob("*.py")])
        raise UserError(f"{key}: there is no {first}.py in {places}, and no installed {first}.{hint}")
    for depth, word in enumerate(rest, 1):
        holder = ".".join([first, *rest[: depth - 1]])
        if not hasattr(found, word) and not (hasattr(found, "__path__") and _import(key, f"{holder}.{word}")):
            place = getattr(found, "__file__", None) if root else None
            raise UserError(f"{key}: {place or holder} has no {word}.{did_you_mean(word, dir(found))}")
        found = getattr(found, word)
    return found


def _import(key: str, module: str) -> Any:
    """Without bytecode, which Python would trust after an edit of the same length within a second."""
    sys.dont_write_bytecode, before = True, sys.dont_write_bytecode
    try:
        return importlib.import_module(module)
    except Exception as error:  # the user's code may raise anything
        if isinstance(error, ModuleNotFoundError) and error.name == module:
            return None
        cause = error if isinstance(error, ModuleNotFoundError) else cause_of(error)
        raise UserError(f"{key}: {module} could not be imported. {cause}") from error
    finally:
        sys.dont_write_bytecode = before


def _root(target: str, folders: Sequence[Path]) -> Path | None:
    """The folder from which an own target is imported. An installed library of that name comes first."""
    first = target.partition(".")[0]
    others = [entry for entry in sys.path if entry not in _on_path]
    importlib.invalidate_caches()
    if first == "phytolab" or not (spec := PathFinder.find_spec(first, [*others, *map(str, folders)])):
        return None
    roots = [Path(folder).parent for folder in spec.submodule_search_locations or [spec.origin or ""]]
    return next((root for root in roots if any(is_own(str(file)) for _, file in _files(target, root))), None)


def _files(dotted: str, root: Path) -> Iterator[tuple[str, Path]]:
    """The modules under `root` that importing this name runs."""
    words = dotted.split(".")
    for depth in range(1, len(words) + 1):
        path = root.joinpath(*words[:depth])
        for file in (path / "__init__.py", path.with_name(f"{path.name}.py")):
            if file.is_file():
                yield ".".join(words[:depth]), file


def _sources(target: str, root: Path) -> dict[str, Path]:
    found: dict[str, Path] = {}
    wanted = [target]
    while wanted:
        for module, file in _files(wanted.pop(), root):
            if module not in found:
                found[module] = file
                wanted += _imports(file, file.parent.relative_to(root).parts)
    return found


def _imports(file: Path, package: tuple[str, ...]) -> Iterator[str]:
    with suppress(SyntaxError, ValueError):  # importing it will say so
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = [*package[: len(package) + 1 - node.level]] if node.level else []
                base += [node.module] if node.module else []
                yield from (".".join([*base, alias.name]) for alias in node.names)


def _digest(sources: dict[str, Path]) -> str:
    """The same on Windows, whose git changes the line ends."""
    texts = {module: file.read_bytes().replace(b"\r\n", b"\n") for module, file in sources.items()}
    return digest({module: hashlib.sha256(text).hexdigest() for module, text in texts.items()})


def _prepare_import(root: Path, sources: dict[str, Path]) -> None:
    """A notebook or a launcher's worker lives on, and would keep running a file as it was before an edit."""
    sys.path[:] = [entry for entry in sys.path if entry not in _on_path]
    _on_path.clear()
    if str(root) not in sys.path:
        _on_path.add(str(root))
        sys.path.append(str(root))  # last, so that no file of the user's hides a library
    for module, file in sources.items():
        now = _digest(_sources(module, root))
        loaded = getattr(sys.modules.get(module), "__file__", None)
        if is_own(loaded) and (loaded != str(file) or _imported.get(file) != now):
            del sys.modules[module]
        _imported[file] = now
