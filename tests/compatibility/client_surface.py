"""The signatures of the client's public names. tests/client/test_surface.py says which names those are."""

import ast
import dataclasses
import inspect
import re
from typing import Unpack, get_args, get_origin, get_type_hints

import agentpause_client
from agentpause_client import signed_grants, testing
from agentpause_client.adapters.core import Options
from tests.compatibility.surface import fact
from tests.support.portal import ROOT

_MADE_BY_USERS = {"Agent", "Obligation", "ProhibitedInterruption", "Sandbox", "StepFailed", "Verifier"}
_ADAPTERS = {
    "langchain": "langchain.py",
    "pydantic_ai": "pydantic_ai.py",
    "openai_agents": "openai_agents/__init__.py",
    "claude": "claude/hooks.py",
}


def lines():
    for module in (agentpause_client, signed_grants, testing):
        for name in module.__all__:
            thing, owner = getattr(module, name), f"python {module.__name__}.{name}"
            yield from _class(owner, thing) if inspect.isclass(thing) else _function(owner, thing)
    for adapter, file in _ADAPTERS.items():
        yield from _adapter(f"python agentpause_client.adapters.{adapter}", file)


def _class(owner, kind):
    yield fact(owner, "class")
    yield from (fact(owner, f"is a {base.__name__}") for base in kind.__mro__[1:] if issubclass(base, BaseException))
    if kind.__name__ in _MADE_BY_USERS:
        yield from _parameters(owner, inspect.signature(kind.__init__).parameters.values(), kind.__init__)
    ours = [base for base in kind.__mro__ if base.__module__.startswith("agentpause_client")]
    names = {name for base in ours for name in (*vars(base), *inspect.get_annotations(base), *_assigned(base))}
    for name in (name for name in names if not name.startswith("_") or name == "__call__"):
        if inspect.isroutine(member := getattr(kind, name, None)):
            yield from _function(f"{owner}.{name}", member)
        else:
            yield fact(owner, f"has {name}")


def _assigned(kind):
    start = vars(kind).get("__init__")
    written = inspect.isfunction(start) and not dataclasses.is_dataclass(kind)
    return re.findall(r"self\.(\w+)(?=[,:]| =)", inspect.getsource(start)) if written else ()


def _function(owner, function):
    yield fact(owner, "async def" if inspect.iscoroutinefunction(function) else "def")
    yield from _parameters(owner, inspect.signature(function).parameters.values(), function)


def _parameters(owner, parameters, function=None):
    for place, parameter in enumerate((p for p in parameters if p.name != "self"), 1):
        name = parameter.name
        if parameter.kind is parameter.VAR_POSITIONAL:
            yield fact(owner, "takes *args")
        elif parameter.kind is parameter.VAR_KEYWORD:
            yield from _options(owner, get_type_hints(function).get(name) if function else parameter.annotation)
        else:
            if parameter.kind is parameter.POSITIONAL_ONLY:
                name = f"argument {place}"
            elif parameter.kind is parameter.POSITIONAL_OR_KEYWORD:
                yield fact(owner, f"{name} is argument {place}")
            yield fact(owner, f"takes {name}")
            if parameter.default is parameter.empty:
                yield fact(owner, f"takes {name}", required=True)
            else:
                yield fact(owner, f"{name} defaults to {re.sub(' at 0x[0-9a-f]+', '', repr(parameter.default))}")


def _options(owner, annotation):
    shape = get_args(annotation)[0] if get_origin(annotation) is Unpack else annotation
    if not hasattr(shape, "__optional_keys__"):
        yield fact(owner, "takes **kwargs")
        return
    yield from (fact(owner, f"takes {key}") for key in shape.__optional_keys__ | shape.__required_keys__)
    yield from (fact(owner, f"takes {key}", required=True) for key in shape.__required_keys__)


def _adapter(module, file):
    """From its source, since importing it needs its framework. What it overrides is the framework's to name."""
    folder = ROOT / "client" / "agentpause_client" / "adapters"
    top = folder / file if "/" not in file else (folder / file).with_name("__init__.py")
    exported = ast.literal_eval(re.search(r"__all__ = (\[.*?\])", top.read_text(), re.DOTALL)[1])
    yield from (fact(module, f"has {name}") for name in exported)
    [kind] = [node for node in ast.parse((folder / file).read_text()).body if getattr(node, "name", "") == "AgentPause"]
    for method in (node for node in kind.body if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)):
        if method.name == "__init__" or not (kind.bases or method.name.startswith("_")):
            for argument in filter(lambda node: isinstance(node, ast.arg), ast.walk(method.args)):
                argument.annotation = None
            parameters = inspect.signature(eval(f"lambda {ast.unparse(method.args)}: None")).parameters.values()
            owner = f"{module}.AgentPause.{method.name}".removesuffix(".__init__")
            yield fact(owner, "async def" if isinstance(method, ast.AsyncFunctionDef) else "def")
            yield from _parameters(
                owner, [p.replace(annotation=Options) if p.name == "options" else p for p in parameters]
            )
