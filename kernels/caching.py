"""A cached property that is safe to fork."""

import functools
from typing import Any, TypeVar

Value = TypeVar("Value", covariant=True)


class cached_property(functools.cached_property[Value]):
    """Python 3.11's holds one lock for all instances while it computes, which a forked child would inherit."""

    def __get__(self, instance: Any, owner: type | None = None) -> Value:  # type: ignore[override]
        return self if instance is None else instance.__dict__.setdefault(self.attrname, self.func(instance))  # type: ignore[return-value]
