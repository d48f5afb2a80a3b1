"""Write docs/api.md from the docstrings: python docs/make_api.py. A test checks that it is current."""

import inspect
from importlib import import_module
from pathlib import Path

from gpusim.metrics.derived import Derived

MODULES = "", ".annotate", ".bounds", ".estimators", ".forecast", ".measures", ".plot", ".representations", ".stumpy"
PAGE = Path(__file__).with_name("api.md")


def _is_ours(thing):
    return getattr(thing, "__module__", "").startswith("gpusim")


def _signature(function):
    """Without annotations, which the text explains better."""
    parameters = [one for name, one in inspect.signature(function).parameters.items() if name != "self"]
    return str(inspect.Signature([one.replace(annotation=one.empty) for one in parameters]))


def _text(thing):
    """Each argument's description becomes an item of a list."""
    lines, listing = [], False
    for line in inspect.cleandoc(thing.__doc__ or "").splitlines():
        item = _starts_an_argument(line)
        lines.append(f"- {line}" if item else "\n" * (listing and line[:1].strip() != "") + line)
        listing = item or (listing and line.startswith(" "))
    return "\n".join(lines)


def _starts_an_argument(line):
    names, colon, _ = line.partition(": ")
    return bool(colon) and all(name.isidentifier() for name in names.split(", "))


def _members(kind, shown):
    """Those of a base class that has its own entry are left to that."""
    owners = [one for one in kind.__mro__ if _is_ours(one)]
    owners = owners[: next((number for number, one in enumerate(owners) if number and one in shown), None)]
    members = {name: member for owner in reversed(owners) for name, member in vars(owner).items()}
    for name, member in members.items():
        if name.startswith("_") and name != "__call__":
            continue
        if isinstance(member, property):
            yield name, member
        elif inspect.isroutine(member := getattr(member, "__func__", member)) and _is_ours(member) and member.__doc__:
            yield name.removeprefix("__call__") + _signature(member).replace("cls, ", ""), member


def _entry(name, thing, shown):
    made_for_users = inspect.isclass(thing) and (issubclass(thing, Exception) or "Made by" in (thing.__doc__ or ""))
    yield f"### `{name}`"
    if not made_for_users:
        yield f"`{name}{_signature(thing)}`"
    yield _text(thing)
    for title, member in _members(thing, shown) if inspect.isclass(thing) and not issubclass(thing, Derived) else ():
        yield f"**`{'.' * (title[0] != '(')}{title}`** {_text(member)}".rstrip()


def page():
    parts = ["# API reference", "Every public name. This page is made from the docstrings by `docs/make_api.py`."]
    for module in (import_module(f"gpusim{name}") for name in MODULES):
        things = {name: getattr(module, name) for name in sorted(module.__all__, key=str.lower)}
        parts += [f"## {module.__name__}", _text(module)]
        for name, thing in things.items():
            parts += [] if inspect.ismodule(thing) else _entry(name, thing, list(things.values()))
    return "\n\n".join(filter(None, parts)) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
