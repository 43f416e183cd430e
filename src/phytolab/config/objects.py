"""The parts that a Python caller gives as objects: how each is made afresh, described and told apart."""

import copy
import hashlib
import inspect
import io
import random
import re
import sys
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from types import CodeType, FunctionType, ModuleType
from typing import Any, Self

import cloudpickle
import numpy as np

from phytolab.config.own_code import code_digest, is_own
from phytolab.data.cache import digest
from phytolab.errors import UserError
from phytolab.factories import Factory, name_of, parameters_of

DESCRIPTION_LENGTH = 400
_WATCHERS = ("callbacks", "logger")  # their owner reads them after the run
_CLASS_BOOKKEEPING = ("__dict__", "__weakref__", "__slotnames__", "_abc_impl", "__firstlineno__")


@dataclass(frozen=True)
class Given:
    key: str
    value: Any

    def maker(self, *, shared: bool) -> Callable[..., Any]:
        """An instance is copied, or a second fold would start from weights that have seen its photos."""
        if _makes(self.value):
            return self.value
        return partial(_instances, self.value, copied=shared or self.key not in _WATCHERS)

    def node(self) -> dict[str, Any]:
        """What config.yaml says of it."""
        text = " ".join(re.sub(r" at 0x[0-9a-fA-F]+", "", repr(self.value)).split())
        node = {"_target_": name_of(self.value), "_object_": text[:DESCRIPTION_LENGTH]}
        node["_code_"] = _Walk(self).digest
        return node | ({"lr": _rate_of(self.value)} if self.key == "optimizer" else {})

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        """With its code, since a launcher's worker may not find the caller's files, or have older ones."""
        modules = _Walk(self).own_modules
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        try:
            return _unpickled, (self.key, cloudpickle.dumps(self.value))
        except Exception as error:  # the user's code may raise anything
            raise UserError(f"{self.key}= cannot be sent to another process: {error}") from error
        finally:
            for module in modules:
                cloudpickle.unregister_pickle_by_value(module)


def given(key: str, value: Any) -> Given:
    import torch

    if isinstance(value, str):
        raise UserError(f"{key}= takes an object. Give a choice among the settings, as '{key}={value}'.")
    if isinstance(value, torch.optim.lr_scheduler.LRScheduler):
        raise UserError(
            "A scheduler is tied to its optimizer, and each run makes its own. "
            f"Give scheduler=functools.partial({type(value).__name__}, …), or a function of the optimizer."
        )
    if isinstance(value, torch.optim.Optimizer):
        if len(value.param_groups) > 1:
            raise UserError(
                "This optimizer's groups hold weights that no run trains. Give a function of them."
            )
        kind, (group,) = type(value), value.param_groups
        value = partial(kind, **{name: group[name] for name in value.defaults if name in parameters_of(kind)})
    return Given(key, value)


def _makes(value: object) -> bool:
    return isinstance(value, type | partial) or inspect.isroutine(value)


def _instances(value: Any, *, copied: bool) -> Any:
    if isinstance(value, list | tuple):
        return [item() if isinstance(item, type) else _instances(item, copied=copied) for item in value]
    return copy.deepcopy(value) if copied else value


def _rate_of(optimizer: Callable[..., Any]) -> float:
    """A rate that the caller wrote into it, or its class's default, is the run's optimizer.lr."""
    import torch

    made = Factory("optimizer", optimizer)([{"params": [torch.nn.Parameter(torch.zeros(1, 1))]}])
    if not isinstance(made, torch.optim.Optimizer):
        raise UserError(f"optimizer= made a {type(made).__name__}, which is no torch.optim.Optimizer.")
    return float(made.param_groups[0]["lr"])


def _unpickled(key: str, pickled: bytes) -> Given:
    return Given(key, cloudpickle.loads(pickled))


class _Walk(cloudpickle.Pickler):
    """A pickle without what differs between two starts of one program, such as addresses and cell numbers.

    So a notebook that is run again resumes its runs, and any other value, weight or code is a new run.
    """

    def __init__(self, part: Given) -> None:
        super().__init__(buffer := io.BytesIO())
        self.is_pipeline = part.key == "augment"
        self.own_modules: set[ModuleType] = set()
        self.seen: dict[object, int] = {}
        try:
            self.dump(part.value)
            self.digest = digest(hashlib.sha256(buffer.getbuffer()).hexdigest())
        except Exception:  # what cannot be read, such as an open file, must pass for no other run
            self.digest = digest(uuid.uuid4().hex)

    def persistent_id(self, value: Any) -> object:
        import torch

        if isinstance(value, torch.Tensor):
            raw = value.detach().cpu().contiguous().flatten().view(torch.uint8).numpy().data
            return str(value.dtype), tuple(value.shape), value.requires_grad, hashlib.sha256(raw).hexdigest()
        if isinstance(value, set | frozenset):
            return sorted(value, key=repr)
        if self.is_pipeline and isinstance(value, np.random.Generator | random.Random):
            return "seeded anew for each photo"
        if self.is_pipeline and type(value) is dict:  # albumentations fills some from a set
            return sorted(value.items(), key=lambda item: str(item[0]))
        if isinstance(value, CodeType):
            return value.co_code, value.co_consts, value.co_names, value.co_varnames
        if isinstance(value, ModuleType):
            return value.__name__, self._is_own(value) and code_digest(value.__name__, [])
        if isinstance(value, type | FunctionType):
            return self._code(value)
        return None

    def _code(self, code: type | FunctionType) -> object:
        module = sys.modules.get(code.__module__)
        if module and not self._is_own(module) and "<" not in code.__qualname__:
            return name_of(code)
        if code in self.seen:
            return "seen", self.seen[code]
        self.seen[code] = len(self.seen)
        if isinstance(code, type):
            body = {name: item for name, item in vars(code).items() if name not in _CLASS_BOOKKEEPING}
            return code.__name__, code.__bases__, body
        cells = [cell.cell_contents for cell in code.__closure__ or ()]
        used = {name: code.__globals__[name] for name in _names(code.__code__) if name in code.__globals__}
        return code.__code__, code.__defaults__, code.__kwdefaults__, cells, used

    def _is_own(self, module: ModuleType) -> bool:
        if own := module.__name__ != "__main__" and is_own(getattr(module, "__file__", None)):
            self.own_modules.add(module)
        return own or module.__name__ == "__main__"


def _names(code: CodeType) -> list[str]:
    inner = (name for const in code.co_consts if isinstance(const, CodeType) for name in _names(const))
    return [*code.co_names, *inner]
