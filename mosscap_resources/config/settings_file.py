"""mosscap.toml: reading it and `--set` into validated tables, and saving with the user's comments kept."""

import textwrap
import tomllib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import tomlkit
from pydantic import ValidationError
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails

from mosscap_resources.config.section import CHOICE_OR_PATH, PATH, Section
from mosscap_resources.errors import MosscapError
from mosscap_resources.system.files import read_text, read_toml, write_text

SETTINGS_FILE = "mosscap.toml"

Changes = dict[str, dict[str, Any]]
"""New values by table and key."""
Tables = TypeVar("Tables", bound=Section)


@dataclass(frozen=True)
class SettingsFile(Generic[Tables]):
    model: type[Tables]
    """Has a field for each table."""

    def read(self, project: Path | None, changes: Changes) -> Tables:
        """A project's settings, or the defaults, with `changes` on top."""
        folder = (project or Path()).resolve()
        path = folder / SETTINGS_FILE
        written = read_toml(path) if project and path.exists() else {}
        tables = {table: _lower_keys(values, path) for table, values in _lower_keys(written, path).items()}
        return self.validate(tables, changes, folder)

    def validate(
        self, tables: Mapping[str, Any], changes: Changes, folder: Path, origin: str = "--set"
    ) -> Tables:
        """`origin` says in an error where the `changes` were typed."""
        changed = dict(tables)
        for table, values in changes.items():
            stored = tables.get(table, {})
            changed[table] = {**stored, **values} if isinstance(stored, dict) else stored
        try:
            settings = self.model.model_validate(changed)
        except ValidationError as error:
            problems = (
                self._describe(each, folder / SETTINGS_FILE, changes, origin) for each in error.errors()
            )
            raise MosscapError("\n".join(problems)) from error
        return settings.model_copy(update={table: _anchored(section, folder) for table, section in settings})

    def parse(self, overrides: Sequence[str]) -> Changes:
        """The changes that `table.key=value` overrides ask for."""
        changes: Changes = {}
        for override in overrides:
            name, equals, text = override.partition("=")
            table, _, key = name.strip().lower().partition(".")
            if not (equals and key):
                raise MosscapError(f"--set {override}: write table.key=value, such as gate.mode=soft")
            changes.setdefault(table, {})[key] = typed_value(self._fields(table).get(key), text.strip())
        return changes

    def save(self, project: Path, changes: Changes) -> None:
        """Create the file if there is none, and store already validated changes in it."""
        path = project / SETTINGS_FILE
        stored = read_text(path) if path.exists() else None
        document = tomlkit.parse(self._defaults() if stored is None else stored)
        for table, values in changes.items():
            section = document.setdefault(_as_written(table, document), tomlkit.table())
            for key, value in values.items():
                section[_as_written(key, section)] = _portable(value, project)
        if (text := tomlkit.dumps(document)) != stored:
            write_text(path, text)

    def _defaults(self) -> str:
        lines = ["# mosscap settings. `mosscap plan` shows what an edit would redo."]
        for table, section in self.model():
            lines += ["", *_comment(section.__doc__.splitlines()[0]), f"[{table}]"]
            for key, value in section.model_dump(mode="json").items():
                lines += _comment(self._fields(table)[key].description)
                lines.append(f"{key} = {as_toml(value)}")
        return "\n".join(lines) + "\n"

    def _fields(self, table: str) -> Mapping[str, FieldInfo]:
        field = self.model.model_fields.get(table)
        return type(field.default).model_fields if field else {}

    def _describe(self, problem: ErrorDetails, path: Path, changes: Changes, origin: str) -> str:
        table, *rest = (str(part) for part in problem["loc"])
        typed = table in changes and (not rest or rest[0] in changes[table])
        where = f"{origin if typed else f'{path}:'} {'.'.join([table, *rest])}"
        if problem["type"] == "extra_forbidden":
            kind, known = ("tables", self.model.model_fields)
            if rest:
                kind, known = f"keys of [{table}]", dict(self._fields(table))
            return f"{where} is not a setting. The {kind} are: {', '.join(known)}"
        cause = problem["msg"].removeprefix("Value error, ")
        if not rest:
            return f"{where}: {cause}"
        return f"{where} = {problem['input']!r}: {cause}. ({self._fields(table)[rest[0]].description})"


def as_toml(value: Any) -> str:
    return "{}" if value == {} else tomlkit.item(value).as_string()


def looks_like_path(text: str) -> bool:
    """A bare word does not, so that a misspelt choice is answered with the accepted ones."""
    return bool(Path(text).suffix) or Path(text).name != text


def _lower_keys(table: Any, path: Path) -> Any:
    if not isinstance(table, dict):
        return table
    if twice := [key for key, count in Counter(key.lower() for key in table).items() if count > 1]:
        raise MosscapError(f"{path}: {twice[0]} is given twice, in different letter case. Keep one.")
    return {key.lower(): value for key, value in table.items()}


def typed_value(field: FieldInfo | None, text: str) -> object:
    """Read a value as TOML would, except that text needs no quotes."""
    try:
        value = tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        value = text
    if field is None:
        return value
    if field.annotation is str and not isinstance(value, str):
        value = text
    # A path typed in a shell starts at the shell's folder; in the file it starts at the project's.
    if PATH in field.metadata or (CHOICE_OR_PATH in field.metadata and looks_like_path(str(value))):
        return _from_folder(value, Path.cwd())
    return value


def _anchored(section: Section, folder: Path) -> Section:
    fields = type(section).model_fields
    paths = {key: _from_folder(value, folder) for key, value in section if PATH in fields[key].metadata}
    return section.model_copy(update=paths)


def _from_folder(value: object, folder: Path) -> object:
    if isinstance(value, list):
        return [_from_folder(item, folder) for item in value]
    if isinstance(value, dict):
        return {_from_folder(key, folder): item for key, item in value.items()}
    return str(folder / Path(value).expanduser()) if value and isinstance(value, str) else value


def _as_written(name: str, names: Iterable[str]) -> str:
    return next((written for written in names if written.lower() == name), name)


def _portable(value: object, project: Path) -> object:
    """Paths inside the project are stored relative to it, so that the folder can be moved."""
    if isinstance(value, list):
        return [_portable(item, project) for item in value]
    if isinstance(value, dict):
        table = tomlkit.inline_table()
        table.update({_portable(key, project): item for key, item in value.items()})
        return table
    if isinstance(value, str) and Path(value).is_relative_to(project):
        return str(Path(value).relative_to(project))
    return value


def _comment(text: str | None) -> list[str]:
    return textwrap.wrap(text or "", 100, initial_indent="# ", subsequent_indent="# ")
