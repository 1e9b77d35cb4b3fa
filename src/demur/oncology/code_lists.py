"""Which codes a task can take, beyond the classes that a model was trained on."""

from collections.abc import Iterator, Mapping, Sequence

from demur.base.names import name_key
from demur.oncology.code_column import field_of
from demur.oncology.codes import code_key, parse_code, topography
from demur.oncology.names import CodeNames

NameTable = Sequence[Mapping[str, str]]  # rows of `code`, `name` and perhaps `task`
_ORGAN = len("C34")


def code_list(task: str, classes: Sequence[str], tables: Sequence[NameTable]) -> dict[str, str]:
    """Each class and each further code of the tables that fit the task, with its name or ""."""
    rows = [{**row, "task": task} for table in tables for row in _rows_for(task, classes, table)]
    names, field = CodeNames(rows), field_of(task, {}, classes)
    codes = {code_key(task, name): name for name in classes}
    organs_only = field == "site" and all(len(key) == _ORGAN for key in codes)
    for row in rows:
        key = code_key(task, row["code"])
        if organs_only and topography(key):
            codes.setdefault(key[:_ORGAN], key[:_ORGAN])
        else:
            codes.setdefault(key, key if field == "histology" else row["code"])
    return {code: names.name(task, code) or "" for code in [*classes, *codes.values()]}


def is_well_formed(task: str, classes: Sequence[str], code: str) -> bool | None:
    """None where the task is no registry field, so that its codes have no form."""
    field = field_of(task, {}, classes)
    return None if field is None else parse_code(field, code) is not None


def _rows_for(task: str, classes: Sequence[str], table: NameTable) -> Iterator[Mapping[str, str]]:
    """Rows that name no task are this one's if their table names most of its classes."""
    field = field_of(task, {}, classes)
    unnamed = [{**row, "task": task} for row in table if not row.get("task")]
    names = CodeNames(unnamed)
    fits = 2 * sum(bool(names.name(task, each)) for each in classes) > len(classes)
    # One digit's meaning differs by field, so a bare table of digits is taken only for the side.
    has_digits = all(len(row["code"]) == 1 for row in unnamed)
    if fits and not (has_digits and field not in (None, "laterality")):
        yield from (row for row in unnamed if not field or parse_code(field, row["code"]))
    yield from (row for row in table if name_key(row.get("task", "")) in (name_key(task), field))
