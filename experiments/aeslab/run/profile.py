"""Loads and checks profiles. docs/profiles.md lists the keys."""

import functools
import os
import re
import tomllib
import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec

from aeslab.errors import InputError, unknown_name
from aeslab.machine.kinds import FASTEST
from aeslab.meters.names import without_secrets
from aeslab.seeds import MAX_SEED
from aeslab.settings import BUDGET_SECONDS, MAX_BUDGET_SECONDS, Profile, Settings, SubjectNames
from aeslab.subjects.custom import CustomCipher, usual_subjects
from aeslab.suites import all_suites
from aeslab.textfile import read_text

S = TypeVar("S", bound=Settings)

BUILT_IN = Path(__file__).parents[1] / "profiles"
MAX_PROFILE_BYTES = 1_000_000
MAX_EXTENDS_DEPTH = 8

_NOT_TEXT = re.compile("[\0\ud800-\udfff]")


class _TopLevel(Settings, frozen=True, kw_only=True):
    subjects: SubjectNames = ()
    seed: Annotated[int, msgspec.Meta(ge=0, le=MAX_SEED)] | None = None
    cores: Annotated[str, msgspec.Meta(min_length=1, max_length=80)] = FASTEST
    budget_seconds: Annotated[float, msgspec.Meta(ge=1, le=MAX_BUDGET_SECONDS)] = BUDGET_SECONDS
    openssl: Path | None = None
    libraries: Annotated[dict[str, Path], msgspec.Meta(max_length=16)] = msgspec.field(
        default_factory=dict
    )


def built_in_profiles() -> list[str]:
    return sorted(file.stem for file in BUILT_IN.glob("*.toml"))


def load_profile(name: str, overrides: Mapping[str, Any] | None = None) -> Profile:
    """A built-in profile or a file. `overrides` has a profile's shape, and wins."""
    path = Path(name) if name == "-" else _locate(name, Path.cwd())
    layers = _read_layers(path)

    def merged() -> Profile:
        values = functools.reduce(_apply_layer, layers)
        return apply_overrides({**values, "name": path.stem}, overrides or {})

    profile = merged()
    # Whoever describes a block cipher and names no subject means that cipher.
    if (
        profile.subjects
        and not profile.subjects_chosen
        and (own := usual_subjects(profile.ciphers))
    ):
        first = next((at for at, layer in enumerate(layers) if "ciphers" in layer), len(layers))
        layers.insert(first, _mark_chosen({"subjects": own}))
        return merged()
    return profile


def apply_overrides(values: dict[str, Any], overrides: Mapping[str, Any]) -> Profile:
    _check_text(overrides, "the options")
    layer = _mark_chosen(_checked(dict(overrides), Path.cwd(), "the options"))
    return profile_from_json(_apply_layer(values, layer))


def profile_to_json(profile: Profile) -> dict[str, Any]:
    """Every setting, defaults included, as the manifest stores it: without a meter's secrets."""
    values = {**vars(profile), **profile.suites}
    del values["suites"]
    stored = dict(msgspec.json.decode(msgspec.json.encode(values, enc_hook=str)))
    if energy := stored.get("energy"):
        energy["meter"] = without_secrets(energy["meter"])
        energy["meters"] = {host: without_secrets(each) for host, each in energy["meters"].items()}
    return stored


def profile_from_json(values: Mapping[str, Any]) -> Profile:
    top = _convert(
        _TopLevel, {k: values[k] for k in _TopLevel.__struct_fields__ if k in values}, ""
    )
    ciphers = values.get("ciphers", {})
    return Profile(
        name=str(values.get("name", "")),
        subjects=top.subjects,
        subjects_chosen=bool(values.get("subjects_chosen")),
        shared_by_hosts=bool(values.get("shared_by_hosts")),
        seed=top.seed,
        cores=top.cores,
        budget_seconds=top.budget_seconds,
        openssl=top.openssl,
        libraries=top.libraries,
        ciphers={key: _convert(CustomCipher, ciphers[key], f"ciphers.{key}") for key in ciphers},
        suites={
            name: _convert(suite.settings, values.get(name, {}), name)
            for name, suite in all_suites().items()
        },
    )


def parse_assignment(text: str) -> dict[str, Any]:
    """`speed.sizes=[16, 64]` as nested tables. A value that is not TOML is taken as a string."""
    key, equals, literal = text.partition("=")
    if not equals or not key.strip():
        raise InputError(f"--set takes KEY=VALUE, such as nist.sequences=200, not {text[:80]!r}")
    try:
        value = tomllib.loads(f"value = {literal}")["value"]
    except (ValueError, RecursionError):
        value = literal
    for part in reversed(key.strip().split(".", 3)):
        value = {part: value}
    return dict(value)


def merge_overrides(*layers: Mapping[str, Any]) -> dict[str, Any]:
    return functools.reduce(_merge_tables, layers, {})


def _locate(name: str, folder: Path) -> Path:
    if name.lower() in built_in_profiles():
        return BUILT_IN / f"{name.lower()}.toml"
    if not name or ("/" not in name and "." not in name and not os.path.lexists(folder / name)):
        raise unknown_name("profile", name, built_in_profiles())
    return folder.absolute() / name


def _read_layers(path: Path, depth: int = 0) -> list[dict[str, Any]]:
    """The file's tables, after those of the profiles that it extends."""
    if depth > MAX_EXTENDS_DEPTH:
        raise InputError(f"{path}: 'extends' goes round in a circle, or deeper than {depth - 1}")
    is_built_in = path.parent == BUILT_IN
    if not (text := read_text(path, MAX_PROFILE_BYTES)).strip():
        raise InputError(f"{path} is empty")
    try:
        table = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}{_name_stray(text, error)}") from error
    _check_text(table, str(path))
    table = _lower_keys(table, str(path))
    parent = table.pop("extends", None if is_built_in else "quick")
    if not isinstance(parent, str | None):
        raise InputError(f"{path}: 'extends' takes the name of one profile")
    if parent is not None and not parent.strip():
        raise InputError(f"{path}: 'extends' is empty; name a profile, or remove the line")
    layers = [] if parent is None else _read_layers(_locate(parent, path.parent), depth + 1)
    layer = _checked(table, path.parent.absolute(), str(path))
    return [*layers, layer if is_built_in else _mark_chosen(layer)]


def _name_stray(text: str, error: Exception) -> str:
    """Text that was pasted from a page has spaces and quotes that only look right."""
    place = re.search(r"line (\d+), column (\d+)", str(error))
    stray = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1] if place else ""
    if stray.isascii():
        return ""
    return f"; that character is U+{ord(stray):04X}, {unicodedata.name(stray, 'unnamed').lower()}"


def _check_text(table: Mapping[str, Any], source: str) -> None:
    """No path or argument can hold a NUL, and no manifest a byte that is not text."""
    unseen: list[object] = [table]
    while unseen:
        value = unseen.pop()
        if isinstance(value, Mapping):
            unseen += [*value, *value.values()]
        elif isinstance(value, list | tuple):
            unseen += value
        elif isinstance(value, str) and _NOT_TEXT.search(value):
            raise InputError(f"{source}: {value[:80]!a} holds a NUL or a byte that is not UTF-8")


def _mark_chosen(layer: dict[str, Any]) -> dict[str, Any]:
    return {**layer, "subjects_chosen": True} if "subjects" in layer else layer


def _checked(table: dict[str, Any], folder: Path, source: str) -> dict[str, Any]:
    """Refuse unknown keys while their file is still known, and make paths absolute."""
    kinds: dict[str, type[Settings]] = {name: s.settings for name, s in all_suites().items()}
    table = _lower_keys(table, source)
    try:
        checked = _checked_table(table, _TopLevel, folder, "", also=(*kinds, "ciphers", "extends"))
        if "extends" in checked:
            raise InputError("'extends' belongs in a profile file")
        for name in kinds.keys() & table.keys():
            checked[name] = _checked_table(table[name], kinds[name], folder, name)
        if "libraries" in table:
            checked["libraries"] = {
                name: _file(f"libraries.{name}", path, folder)
                for name, path in _as_table(table["libraries"], "libraries").items()
            }
        if "ciphers" in table:
            checked["ciphers"] = {
                name: _checked_table(cipher, CustomCipher, folder, f"ciphers.{name}")
                for name, cipher in _as_table(table["ciphers"], "ciphers").items()
            }
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    return checked


def _checked_table(
    table: object, kind: type[Settings], folder: Path, where: str, also: tuple[str, ...] = ()
) -> dict[str, Any]:
    types = {field.encode_name: field.type for field in msgspec.structs.fields(kind)}
    checked = {}
    for written, value in _as_table(table, where).items():
        key = written.replace("-", "_")
        if key not in types and key not in also:
            if key in ("extends", "budget_seconds", "seed", "subjects"):
                raise InputError(f"{written!r} is inside [{where}]; move it above the first table")
            raise unknown_name(f"key in [{where}]:" if where else "key", written, [*types, *also])
        if types.get(key) in (Path, Path | None) and isinstance(value, str):
            value = _file(f"{where}.{key}".lstrip("."), value, folder)
        checked[key] = value
    return checked


def _file(key: str, path: object, folder: Path) -> str:
    if not path or not isinstance(path, str):
        raise InputError(f"{key!r} {'is empty, and ' if path == '' else ''}must name a file")
    try:
        return str(folder / Path(path).expanduser())
    except RuntimeError:
        raise InputError(f"no home folder is known for {path!r}") from None


def _as_table(value: object, where: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(f"'{where}' must be a table, written [{where}]")
    return value


def _lower_keys(table: Mapping[str, Any], source: str, depth: int = 3) -> dict[str, Any]:
    lowered: dict[str, Any] = {}
    for key, value in table.items():
        if key.lower() in lowered:
            raise InputError(f"{source}: {key!r} is given twice, in different case")
        nested = isinstance(value, dict) and depth > 1
        lowered[key.lower()] = _lower_keys(value, source, depth - 1) if nested else value
    return lowered


def _apply_layer(base: dict[str, Any], layer: dict[str, Any]) -> dict[str, Any]:
    base = dict(base)
    if "subjects" in layer:
        # A new list of subjects holds for every suite, unless the same layer says otherwise.
        for name in all_suites().keys() & base.keys():
            base[name] = {key: value for key, value in base[name].items() if key != "subjects"}
    return _merge_tables(base, layer)


def _merge_tables(base: Mapping[str, Any], top: Mapping[str, Any]) -> dict[str, Any]:
    merged = {**base, **top}
    for key in base.keys() & top.keys():
        if isinstance(base[key], dict) and isinstance(top[key], dict):
            merged[key] = _merge_tables(base[key], top[key])
    return merged


def _convert(kind: type[S], table: object, where: str) -> S:
    try:
        return msgspec.convert(table, kind, dec_hook=lambda target, value: target(value))
    except msgspec.ValidationError as error:
        problem, _, location = str(error).partition(" - at `$")
        key = f"{where}{location.rstrip('`')}".strip(".")
        problem = problem.replace("`", "").replace(" | null", "")
        if problem.startswith("Invalid enum value"):
            choices = _choices(msgspec.inspect.type_info(kind), re.findall(r"\.(\w+)", location))
            problem = f"{problem.split(maxsplit=3)[3]} is not one of {', '.join(choices)}"
        raise InputError(f"profile setting {key}: {problem[0].lower()}{problem[1:]}") from None


def _choices(kind: msgspec.inspect.Type, keys: list[str]) -> list[str]:
    """The values that the setting under those keys takes."""
    match kind:
        case msgspec.inspect.LiteralType(values=values):
            return [str(value) for value in values]
        case msgspec.inspect.StructType(fields=fields):
            return _choices(next(f.type for f in fields if f.encode_name == keys[0]), keys[1:])
        case msgspec.inspect.CollectionType(item_type=item):
            return _choices(item, keys)
        case msgspec.inspect.UnionType(types=types):
            return [choice for each in types for choice in _choices(each, keys)]
    return []
