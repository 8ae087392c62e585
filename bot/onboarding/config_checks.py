"""Shows `doctor` each setting in force with its source, and the parts of the config that have no effect."""

import json
import tempfile
from collections.abc import Iterator
from functools import partial, reduce
from pathlib import Path

from pathspec import GitIgnoreSpec

from bot.config.environment import Settings
from bot.config.layers import FIXED, Layers
from bot.config.local_parents import local_layers
from bot.config.merging import ABOUT_THE_FILE, merge
from bot.config.misplaced import misplaced_note
from bot.config.reading import read_config
from bot.config.repository import Config, Models
from bot.data import Json, clip, count
from bot.git.repository import Git
from bot.onboarding.check import Check
from bot.onboarding.working_tree import config_file, paths_in
from bot.review.rules.scope import expanded, spec_of
from bot.review.thresholds import matches
from bot.runs.builder import cap_of
from bot.runs.models import with_operators_model
from bot.spec.model import Workflow

_Place = tuple[str, ...]
_NO_PARENT = "Not set. The App also applies the owner's .github repository. To see that here, name it in 'extends'."


def working_layers(settings: Settings, git: Git) -> Layers:
    """Reads the working tree's config. Its parents are fetched anew, into a folder that is then removed."""
    own = read_config(config_file(git.root), None)
    with tempfile.TemporaryDirectory() as scratch:
        return local_layers(settings.model_copy(update={"home": Path(scratch)}), git, own)


def check_settings(settings: Settings, layers: Layers, workflow: Workflow) -> Iterator[Check]:
    if not layers.extends:
        yield Check(name="extends", status="ok", detail=_NO_PARENT)
    for parent in reversed(layers.parents):
        files = count(len({rule.path for rule in parent.rules.rules}), "rule file")
        yield Check(name="extends", status="ok", detail=f"{parent.address} at {parent.commit[:7]}, with {files}.")
        yield from (Check(name="extends", status="warning", detail=note) for note in parent.rules.notes)
    for place, value in _values(_in_force(settings, layers.config, workflow).to_json()):
        sources = _sources(settings, layers, place, value)
        if sources or value not in (None, [], {}):
            shown = clip(json.dumps(_plain(value), ensure_ascii=False), 300)
            detail = f"{'.'.join(place)}: {shown} ({' + '.join(sources) or 'default'})"
            yield Check(name="setting", status="ok", detail=detail)


def check_files(git: Git, own: Config) -> Iterator[Check]:
    """Warns of misplaced configs and of patterns that match nothing. A parent's are written for many repositories."""
    paths, warning = paths_in(git), partial(Check, name="config", status="warning")
    yield from (warning(detail=note) for note in misplaced_note(paths))
    for key, pattern in _unmatched(own, paths):
        yield warning(detail=f"'{key}' has the pattern '{clip(pattern, 200)}', which matches no file.")
    for entry in own.paths:
        if entry.directory and not (git.root / entry.directory).is_dir():
            yield warning(detail=f"'paths' has the directory '{entry.directory}', which is not a folder.")


def _unmatched(config: Config, paths: list[str]) -> Iterator[tuple[str, str]]:
    for pattern in config.ignore:
        if not any(GitIgnoreSpec.from_lines([pattern.removeprefix("!")]).match_files(paths)):
            yield "ignore", pattern
    for pattern in config.rules:
        try:
            found = any(spec_of(expanded([pattern.removeprefix("!")])).match_files(paths))
        except ValueError:
            found = False
        if not found:
            yield "rules", pattern
    for pattern in (pattern for entry in config.paths for pattern in entry.match):
        if not any(matches([pattern.removeprefix("!")], path) for path in paths):
            yield "paths", pattern


def _values(mapping: Json, place: _Place = ()) -> Iterator[tuple[_Place, Json]]:
    """Yields each value that is not itself a mapping, with the keys that lead to it."""
    for key, value in mapping.items():
        if isinstance(value, dict) and value:
            yield from _values(value, (*place, key))
        else:
            yield (*place, key), value


def _in_force(settings: Settings, config: Config, workflow: Workflow) -> Config:
    """Fills in the models and the budget, which the workflow and the operator's variables also decide."""
    config = with_operators_model(config, settings)
    models = Models.model_validate({role: config.model_for_role(role).to_json() for role in Models.model_fields})
    return config.model_copy(update={"models": models, "max_usd": settings.capped(cap_of(workflow, config))})


def _sources(settings: Settings, layers: Layers, place: _Place, value: Json) -> list[str]:
    """Names where a setting's value comes from: the last file to set it, or all that added to a list."""
    name = next(name for name, field in Config.model_fields.items() if field.alias == place[0])
    if value != _at(layers.config, place):
        variables = {"DAGFLOW_MAX_USD": settings.max_usd, "DAGFLOW_MODEL": settings.model}
        return [variable for variable, given in variables.items() if given is not None and given == value]
    if name in layers.fixed.model_fields_set and value == _at(layers.fixed, place):
        return [FIXED]
    files = [] if name in ABOUT_THE_FILE else [(str(parent.address), parent.config) for parent in layers.parents]
    files.append(("this repository", layers.own))
    merged = reduce(merge, [config for _, config in files])
    if (written := _at(merged, place, only_set=True)) is None:
        return []
    given = [(source, own) for source, config in files if (own := _at(config, place, only_set=True)) is not None]
    sources = [source for source, _ in (given[-1:] if given[-1][1] == written else given)]
    return sources if value == _at(merged, place) else [*sources, FIXED]


def _at(config: Config, place: _Place, *, only_set: bool = False) -> Json:
    value: Json = config.model_dump(mode="json", exclude_unset=only_set)
    for key in place:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _plain(value: Json) -> Json:
    """Returns a value as a person would write it: with no empty keys, and no point in a whole number."""
    if isinstance(value, dict):
        return {key: each for key, each in value.items() if each is not None}
    if isinstance(value, list):
        return list(map(_plain, value))
    return int(value) if isinstance(value, float) and value.is_integer() else value
