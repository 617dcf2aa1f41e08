"""For a class whose fields are its collaborators."""

from dataclasses import dataclass
from typing import TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform()
def part(cls: type[T]) -> type[T]:
    """A dataclass with a constructor alone. A `repr` would print the environment, and each method costs start-up."""
    return dataclass(cls, eq=False, repr=False)
