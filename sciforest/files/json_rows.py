"""Stage JSON Lines or a JSON array of objects, with a column for every key that occurs."""

import json
from pathlib import Path

from sciforest.files.file_table import FileTable, literal, path_sql

_MAX_KEYS = 10_000


def stage_json(table: FileTable, path: Path, is_array: bool) -> None:
    """Keys of nested objects become columns named "outer.inner"."""
    table.db.execute(
        f"CREATE TABLE objects AS SELECT json AS source FROM read_json_objects({path_sql(path)}, "
        f"format = '{'array' if is_array else 'unstructured'}', compression = 'uncompressed', "
        "hive_partitioning = false)"
    )
    (row,) = table.one("SELECT min(rowid) FROM objects WHERE NOT starts_with(source, '{')")
    if row is not None:
        raise ValueError(f"{table.name}, row {row + 1} is not a JSON object")
    key_lists = _key_lists(table, ())
    paths = _key_paths(table, (), key_lists)
    if not paths:
        raise ValueError(f"{table.name} has no rows with values")
    values, extract = _values_sql(paths, key_lists)
    cells = ", ".join(f"{extract}(cells, {i + 1}) AS c{i}" for i in range(len(paths)))
    table.stage(
        f"SELECT {cells}, source FROM (SELECT {values} AS cells, source FROM objects)",
        [".".join(path) for path in paths],
    )
    table.db.execute("DROP TABLE objects")
    table.has_json_source = True


def _values_sql(paths: list[tuple[str, ...]], key_lists: list[list[str]]) -> tuple[str, str]:
    """SQL for all of an object's values, and the function that takes one of them by its place."""
    if len(key_lists) == 1 and paths == [(key,) for key in key_lists[0]]:
        return "json_extract_string(source, '$.*')", "list_extract"  # No key need be looked up.
    # Each pointer searches all the keys. A structure is filled in one pass, but its names can be
    # neither blank nor alike but for letter case.
    names = {path[0].lower() for path in paths if len(path) == 1 and path[0].isprintable()} - {""}
    if len(names) == len(paths):
        structure = literal(json.dumps({name: "VARCHAR" for (name,) in paths}))
        return f"json_transform(source, {structure})", "struct_extract_at"
    return f"json_extract_string(source, [{', '.join(map(_pointer, paths))}])", "list_extract"


def _pointer(path: tuple[str, ...]) -> str:
    return literal("".join("/" + key.replace("~", "~0").replace("/", "~1") for key in path))


def _key_lists(table: FileTable, parent: tuple[str, ...]) -> list[list[str]]:
    """Each different list of keys that the objects at `parent` have."""
    keys = f"json_keys(source, {_pointer(parent)})" if parent else "json_keys(source)"
    query = f"SELECT {keys} AS names FROM objects GROUP BY names ORDER BY min(rowid)"
    return [names or [] for (names,) in table.db.execute(query).fetchall()]


def _key_paths(
    table: FileTable, parent: tuple[str, ...], key_lists: list[list[str]]
) -> list[tuple[str, ...]]:
    """The paths to the values below `parent`, in order of first appearance."""
    paths = list(dict.fromkeys((*parent, key) for names in key_lists for key in names))
    if len(paths) > _MAX_KEYS:
        raise ValueError(f"{table.name} has over {_MAX_KEYS:,} different keys, so is not a table")
    if not paths or not table.one("SELECT 1 FROM objects WHERE source LIKE '{%{%' LIMIT 1"):
        return paths
    kinds = ", ".join(
        f"bool_and(coalesce(kinds[{i + 1}], 'NULL') IN ('OBJECT', 'NULL')) "
        f"AND bool_or(kinds[{i + 1}] = 'OBJECT')"
        for i in range(len(paths))
    )
    pointers = ", ".join(map(_pointer, paths))
    nested = table.one(
        f"SELECT {kinds} FROM (SELECT json_type(source, [{pointers}]) AS kinds FROM objects)"
    )
    return [
        leaf
        for path, is_object in zip(paths, nested, strict=True)
        for leaf in ((is_object and _key_paths(table, path, _key_lists(table, path))) or [path])
    ]
