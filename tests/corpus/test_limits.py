"""Past a limit a file is refused, and below them memory does not grow with the file."""

import gzip
import os
import subprocess
import sys

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from demur.corpus import limits
from demur.corpus.column_names import ColumnNames
from demur.corpus.reader import Reader

CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
from demur.corpus.column_names import ColumnNames
from demur.corpus.reader import Reader
from demur.base.errors import InputError
for path in sys.argv[1:]:
    try:
        print(sum(map(len, Reader(path, ColumnNames(tasks=())))))
    except InputError as error:
        print(error)
"""
HL7 = b"MSH|^~\\&\rOBR|1\r"


def test_files_past_a_limit_are_refused_under_a_cap_on_memory_and_time(tmp_path):
    words = b"some words " * 100_000
    # A gzip file may have many members, so a huge one costs nothing to make.
    padding = gzip.compress(bytes(range(128)) * 40 + words, compresslevel=1)
    unbroken = gzip.compress(words, compresslevel=1)
    files = {
        "expands more than": gzip.compress(b"id,text\n") + gzip.compress(b"\n" * 2**20) * 5000,
        "report 1 is over the limit": b"id,text\n1," + words * 10,
        "line over the limit": gzip.compress(b'{"text": "') + unbroken * 2000,
        "quotation mark": gzip.compress(b'id,text\n1,"') + padding * 2000,
        "HL7 report at line": gzip.compress(HL7)
        + gzip.compress(b"OBX|1|TX|||" + words + b"\r", compresslevel=1) * 2000,
        "Tumor over the limit": gzip.compress(b"<NaaccrData><Item naaccrId='a'>") + unbroken * 2000,
        "nests XML": b"<NaaccrData>" + b"<a>" * 1_000_000,
        "not one whole JSON": b'{"text": "a"}\n' + b"[" * 1_000_000,
    }
    for number, content in enumerate(files.values()):
        (tmp_path / str(number)).write_bytes(content)
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD9000"] = "text", "stray"
    book.save(tmp_path / str(len(files)))

    lean = {"ARROW_DEFAULT_MEMORY_POOL": "system", "OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(
        [sys.executable, "-c", CAPPED, *sorted(tmp_path.iterdir())],
        env=os.environ | lean | {"PYTHONPATH": os.pathsep.join(sys.path)},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stderr
    for cause, answer in zip([*files, "workbook's limits"], done.stdout.splitlines(), strict=True):
        assert cause in answer


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_a_large_file_is_never_held_whole(tmp_path, kind):
    path, rows, text = tmp_path / "large", 40_000, "some words " * 320
    if kind == "csv":
        thousand = gzip.compress(f'"{text}"\n'.encode() * 1000, compresslevel=1)
        path.write_bytes(gzip.compress(b"text\n") + thousand * (rows // 1000))
    else:
        column = pa.chunked_array([pa.array([text] * 1000)] * (rows // 1000))
        pq.write_table(pa.table({"text": column}), path, use_dictionary=False)
    reader, before = Reader(path, ColumnNames(tasks=())), pa.total_allocated_bytes()
    assert max(pa.total_allocated_bytes() - before for _ in reader) < 64 * limits.MB
    assert reader.log.read == rows
