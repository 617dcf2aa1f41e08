"""For a class that is made from its fields, and has an identity rather than a value."""

from typing import Any, TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform()
def part(cls: type[T]) -> type[T]:
    """A dataclass's constructor alone. A `repr` would print the environment, and generated code slows the start."""

    def construct(self: Any, *values: object, **named: object) -> None:
        vars(self).update(zip(cls.__annotations__, values, strict=False), **named)
        if hasattr(self, "__post_init__"):
            self.__post_init__()

    cls.__init__ = construct  # type: ignore[method-assign]
    return cls
