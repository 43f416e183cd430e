"""A part that the settings name or the user brings: what makes it, and with which arguments."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

import cloudpickle
from pydantic_core import CoreSchema, core_schema

from phytolab.errors import UserError, cause_of

_MAY_BE_FUNCTIONS = ("loss", "augment")


@dataclass(frozen=True)
class Factory:
    """Makes a fresh part at each call. It pickles even where what it makes does not, as from a notebook."""

    key: str  # its place in the settings, for errors
    make: Callable[..., Any]
    arguments: Mapping[str, Any] = field(default_factory=dict)  # a factory among them is called in its turn
    name: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", self.name or name_of(self.make))

    def __call__(self, *positional: Any, **offered: Any) -> Any:
        """What is offered is passed only if the signature names it, and the settings leave it open."""
        wanted = {name: value for name, value in offered.items() if self.leaves_open(name)}
        arguments = wanted | _made(dict(self.arguments))
        positional = (*positional, *arguments.pop("_args_", ()))
        if arguments.pop("_partial_", False) or self._is_the_part_itself(positional, arguments):
            return partial(self.make, *positional, **arguments)
        try:
            return self.make(*positional, **arguments)
        except Exception as error:  # the user's code may raise anything
            raise UserError(f"{self.key}: {self.name} could not be made. {cause_of(error)}") from error

    def accepts(self, name: str) -> bool:
        return name in parameters_of(self.make)

    def leaves_open(self, name: str) -> bool:
        settled = self.make.keywords if isinstance(self.make, partial) else {}
        return self.accepts(name) and name not in settled and name not in self.arguments

    def with_arguments(self, **more: Any) -> Self:
        return replace(self, arguments={**self.arguments, **more})

    def _is_the_part_itself(self, positional: tuple[Any, ...], arguments: Mapping[str, Any]) -> bool:
        """A function that still wants the logits, or the image, does not make a loss: it is one."""
        function = self.make.func if isinstance(self.make, partial) else self.make
        if self.key not in _MAY_BE_FUNCTIONS or not inspect.isroutine(function):
            return False
        left = list(parameters_of(self.make).values())[len(positional) :]
        return any(
            each.default is each.empty and each.kind <= each.POSITIONAL_OR_KEYWORD
            for each in left
            if each.name not in arguments
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (cloudpickle.dumps(vars(self)),)

    def __deepcopy__(self, memo: object) -> Self:
        return self

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: object) -> CoreSchema:
        return core_schema.is_instance_schema(cls)


def name_of(code: object) -> str:
    """The dotted name of a class or a function, or of an instance's class."""
    if isinstance(code, partial):
        return name_of(code.func)
    named: Any = code if hasattr(code, "__qualname__") else type(code)
    return f"{named.__module__}.{named.__qualname__}"


def parameters_of(make: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    try:
        return inspect.signature(make).parameters
    except ValueError:  # written in C, so it is taken to accept anything
        return inspect.signature(lambda *args, **kwargs: None).parameters


def _made(value: Any) -> Any:
    if isinstance(value, Factory):
        return value()
    if isinstance(value, dict):
        return {name: _made(item) for name, item in value.items()}
    return [_made(item) for item in value] if isinstance(value, list) else value


def _unpickled(pickled: bytes) -> Factory:
    return Factory(**cloudpickle.loads(pickled))
