"""Finding models: built in, in a file, in an installed package, or given as an object."""

import difflib
import importlib
import os
import pkgutil
import types
from collections.abc import Callable, Sequence
from functools import cache
from itertools import product
from pathlib import Path

from problearn.errors import InputError, ModelError
from problearn.models.chain import Chain
from problearn.models.declaration import Declaration, Model, Response, SessionModel, Stage
from problearn.models.error_messages import explain
from problearn.models.overrides import Overrides
from problearn.models.protocol import Protocol, as_protocol
from problearn.models.user_files import run_file

#: A name, a file or a class; or a tuple of them, which stands for a learner and its stages.
type ModelSpec = str | Path | type[Declaration] | tuple[str | Path | type[Declaration], ...]
type Models = ModelSpec | list[ModelSpec]

ENTRY_POINT_GROUP = "problearn.models"

PAPER_MODELS = (
    "hmm",
    "hgf",
    "vkf",
    "mixture",
    "reduced_bayes",
    "reduced_bayes_weighted",
    "change_point",
    "pid",
    "pearce_hall",
    "delta_rule",
)


def _files_in(folder: str) -> tuple[str, ...]:
    """A built-in is a file in its folder, unless the file's name starts with an underscore."""
    files = pkgutil.iter_modules([str(Path(__file__).parent / folder)])
    return tuple(sorted(each.name for each in files if not each.name.startswith("_")))


_BUILT_IN = {each: _files_in(each) for each in ("learners", "wrappers", "stages", "responses")}
_FOLDERS = {name: folder for folder, names in _BUILT_IN.items() for name in names}
LEARNERS = tuple(dict.fromkeys([*PAPER_MODELS, *_BUILT_IN["learners"]]))
WRAPPERS, STAGES, RESPONSES = _BUILT_IN["wrappers"], _BUILT_IN["stages"], _BUILT_IN["responses"]
TRANSITION_LEARNERS = ("hmm+transitions", "leaky_beta+transitions")
RECOMMENDED = tuple(
    f"{learner}+{stages}"
    for stages in ("lag", "llo+lag", "llo+slider")
    for learner in ("hmm", "mixture", "delta_rule")
    if (learner, stages) != ("mixture", "llo+slider")
)
MODEL_SETS = {
    "paper": PAPER_MODELS,
    "learners": LEARNERS,
    "all": (*LEARNERS, *TRANSITION_LEARNERS, *RECOMMENDED),
}


def resolve(
    models: Models, protocol: str | Protocol = "standard", overrides: Overrides | None = None
) -> list[Chain]:
    """The learners and stages that `models` names, in order and without repeats."""
    chains = [chain.without_response() for chain in as_named(models, protocol)]
    return (overrides or Overrides()).apply(chains)


def as_named(models: Models, protocol: str | Protocol, lone_responses: bool = False) -> list[Chain]:
    """The chains as declared, each with its response if it names one.

    With `lone_responses`, a response that is named alone, or shares a file with models, is given
    a delta rule to follow.
    """
    specs = _listed(models)
    parts = [_split(spec) for spec in specs]
    # Files and objects come first, so that the rest of the list may use their names.
    load = cache(run_file)
    files = {part: _from_file(str(part), load) for spec in parts for part in spec if _is_file(part)}
    given = [part for spec in parts for part in spec if not isinstance(part, str)]
    own = _by_name([*map(_checked, given), *(each for found in files.values() for each in found)])

    def candidates(part: str | type[Declaration], first: bool) -> list[type[Declaration]]:
        if not isinstance(part, str):
            return [part]
        if part not in files:
            return [own.get(part) or find(part)]
        suitable = [
            each
            for each in files[part]
            if _follows_a_learner(each) != first or (lone_responses and issubclass(each, Response))
        ]
        return suitable or files[part]

    chains = {}
    for spec in parts:
        # A file of stages may be listed only so that other entries can use their names.
        lends_names = len(specs) > 1 and len(spec) == 1 and spec[0] in files
        for found in product(*(candidates(part, index == 0) for index, part in enumerate(spec))):
            if lone_responses and issubclass(found[0], Response):
                found = (find("delta_rule"), *found)
            if lends_names and _follows_a_learner(found[0]):
                continue
            chain = Chain.of(found, as_protocol(protocol))
            chains[chain.name] = chain
    if not chains:
        raise InputError("No model was named. `problearn models` lists them.")
    return list(chains.values())


def find_response(response: str | Path | type[Response]) -> type[Response]:
    """The one response with this name or in this file."""
    if _is_file(text := str(response)):
        found = _from_file(text, run_file)
    else:
        found = [find(response) if isinstance(response, str) else _checked(response)]
    responses = [each for each in found if issubclass(each, Response)]
    if len(responses) != 1:
        raise InputError(
            f"{text} names {len(responses)} responses. Give one of {', '.join(RESPONSES)}, or a "
            "class that derives from problearn.Response; to pick from a file, write FILE.py:NAME."
        )
    _by_name(responses)
    return responses[0]


def resolve_one(
    model: ModelSpec, protocol: str | Protocol = "standard", overrides: Overrides | None = None
) -> Chain:
    """The one chain that `model` names."""
    return (overrides or Overrides()).apply([one_model(model, protocol).without_response()])[0]


def one_model(model: ModelSpec, protocol: str | Protocol, lone_responses: bool = False) -> Chain:
    """The one chain that `model` names, with its response if it names one."""
    chains = as_named(model, protocol, lone_responses)
    if len(chains) > 1:
        raise InputError(
            f"{model} names {len(chains)} models ({', '.join(chain.name for chain in chains)}). "
            "Give one; to pick from a file, write FILE.py:NAME."
        )
    return chains[0]


def installed() -> list[str]:
    """The names of the models and stages that installed packages offer."""
    from importlib.metadata import entry_points

    return sorted(entry_points(group=ENTRY_POINT_GROUP).names - _FOLDERS.keys())


def _listed(models: Models) -> list[ModelSpec]:
    specs: list[ModelSpec] = []
    for spec in models if isinstance(models, list) else [models]:
        if isinstance(spec, str) and not _is_file(spec, existing=True):
            for name in filter(None, map(str.strip, spec.split(","))):
                specs += MODEL_SETS.get(name, [name])
        else:
            specs.append(spec)
    return specs


def _split(spec: ModelSpec) -> list[str | type[Declaration]]:
    if isinstance(spec, tuple):
        return [part for each in spec for part in _split(each)]
    if not isinstance(spec, str | Path):
        return [spec]
    pieces = str(spec).split("+")
    # A file's path may itself hold a +.
    joined = ("+".join(pieces[:count]) for count in range(len(pieces), 0, -1))
    first = next((path for path in joined if _is_file(path, existing=True)), pieces[0])
    return [first, *pieces[first.count("+") + 1 :]]


def _file_and_name(text: str) -> tuple[Path, str]:
    path, marked, name = text.rpartition(".py:")
    file, name = (f"{path}.py", name) if marked else (text, "")
    return Path(os.path.expanduser(file)), name  # noqa: PTH111 (Path's own fails on ~draft.py)


def _is_file(part: object, existing: bool = False) -> bool:
    if not isinstance(part, str) or not (part.endswith(".py") or ".py:" in part):
        return False
    path, name = _file_and_name(part)
    return not existing or (path.is_file() and not {",", "+"} & set(name))


def _follows_a_learner(declaration: type[Declaration]) -> bool:
    return issubclass(declaration, Stage | Response)


def _checked(given: object) -> type[Declaration]:
    if isinstance(given, type) and issubclass(given, Model | SessionModel | Stage | Response):
        return given
    raise ModelError(
        f"{given!r} is not a model. Give a name, a .py file, or a class (not an instance) "
        "that derives from problearn.Model, SessionModel, Stage or Response."
    )


def _by_name(declarations: Sequence[type[Declaration]]) -> dict[str, type[Declaration]]:
    named: dict[str, type[Declaration]] = {}
    for each in declarations:
        rival = find(each.name) if each.name in _FOLDERS else named.get(each.name, each)
        if rival is not each:
            raise ModelError(
                f"Two different models are named {each.name}. Rename the class {each.__name__}, "
                'or give it a line such as name = "my_model".'
            )
        named[each.name] = each
    return named


def _declared_in(module: types.ModuleType) -> list[type[Declaration]]:
    classes = (value for value in vars(module).values() if isinstance(value, type))
    return [
        each
        for each in dict.fromkeys(classes)
        if issubclass(each, Declaration)
        and each.__module__ == module.__name__
        and not each.__name__.startswith("_")
    ]


def find(name: str) -> type[Declaration]:
    """The built-in or installed learner, stage or response with this name."""
    if folder := _FOLDERS.get(name):
        return _declared_in(importlib.import_module(f"problearn.models.{folder}.{name}"))[0]
    from importlib.metadata import entry_points

    for entry in entry_points(group=ENTRY_POINT_GROUP, name=name):
        try:
            found = _checked(entry.load())
        except Exception as error:
            raise ModelError(
                f"The installed model {name} does not load: {explain(error)}"
            ) from None
        # It keeps its module, by which it is told from a built-in and gets every check.
        renamed = {"name": name, "__module__": found.__module__, "__doc__": found.__doc__}
        return found if found.name == name else type(found.__name__, (found,), renamed)
    close = difflib.get_close_matches(name.lower(), [*_FOLDERS, *installed()], n=1)
    raise InputError(
        f"There is no model named {name!r}. {f'Did you mean {close[0]}? ' if close else ''}"
        "`problearn models` lists them; a file of your own must end in .py."
    )


def _from_file(text: str, load: Callable[[Path], types.ModuleType]) -> list[type[Declaration]]:
    path, name = _file_and_name(text)
    found = _declared_in(load(path.resolve()))
    chosen = [each for each in found if name in ("", each.name, each.__name__)]
    if not chosen:
        raise ModelError(
            f"{path} declares no model{f' named {name}' if name else ''}. "
            "A model is a class that derives from problearn.Model."
        )
    return chosen
