import hashlib
import tarfile
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pandas as pd
import pytest
from sklearn.datasets import _twenty_newsgroups

from demur.base.errors import InputError
from demur.corpus import public

LABELS = ["site", "subsite", "histology", "laterality", "grade"]
CLINICAL = (
    "bcr_patient_barcode\ticd_o_3_site\ticd_o_3_histology\tanatomic_organ_subdivision\n"
    "second\theader\trow\t.\nthird\theader\trow\t.\n"
    "TCGA-ZZ-0001\tC34.1\t8140/3\tR-Upper\n"
    "TCGA-ZZ-0002\tC34.1\t8140/3\tL-Upper\n"
    "TCGA-ZZ-0003\t[Not Available]\t[Not Available]\tLarynx\n"
)
REPORTS = {
    "TCGA-ZZ-0001.a": "Adenocarcinoma, 2.5 cm, CD10 negative. ICD-O-3 8140/3 C34.1 TCGA-ZZ-0001-01",
    "TCGA-ZZ-0002.b": "Adenocarcinoma, 2.5 cm, CD10 negative. ICD-O-3 M-81403 C 34,1 TCGA-ZZ-0002",
    "TCGA-ZZ-0003.c": "A report without labels.",
}
POST = "From: someone\nSubject: orbit\n\nIs it a low-Earth orbit?\n\nYes, at 400 km.\n--\nMy motto"


def sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


@pytest.fixture(autouse=True)
def served(tmp_path, monkeypatch):
    """A folder of made-up files on a loopback server, which stands in for every real host."""
    folder = tmp_path / "served"
    folder.mkdir()
    reports = pd.DataFrame(REPORTS.items(), columns=["patient_filename", "text"])
    reports.to_csv(folder / public.REPORTS, index=False)
    (folder / "lung.txt").write_text(CLINICAL)
    (tmp_path / "post").write_text(POST)
    with tarfile.open(folder / "news.tar.gz", "w:gz") as archive:
        for split in "train", "test":
            for group in [*public.GROUPS, "rec.autos"]:
                archive.add(tmp_path / "post", f"20news-bydate-{split}/{group}/1")

    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder))
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}/"
    news = _twenty_newsgroups.ARCHIVE._replace(
        url=url + "news.tar.gz", checksum=sha256(folder / "news.tar.gz")
    )
    monkeypatch.setattr(_twenty_newsgroups, "ARCHIVE", news)
    monkeypatch.setattr(public, "REPORTS_URL", url)
    monkeypatch.setattr(public, "CLINICAL_URL", url)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("DEMUR_CACHE", str(tmp_path / "cache"))
    yield folder
    server.shutdown()
    server.server_close()


@pytest.fixture
def downloads(served, tmp_path, monkeypatch):
    """No local data, and a registry of the served files."""
    registry = tmp_path / "registry"
    registry.write_text(
        f"{public.REPORTS} {sha256(served / public.REPORTS)}\n"
        f"clinical/lung.txt {sha256(served / 'lung.txt')}\n"
    )
    monkeypatch.setattr(public, "REGISTRY", registry)
    monkeypatch.delenv("DEMUR_DATA", raising=False)
    return served


def test_tcga_matches_the_reference_labels_and_the_benchmark(public_data, monkeypatch):
    monkeypatch.setenv("DEMUR_DATA", str(public_data))
    table = public.tcga()
    assert list(table.columns) == ["id", "patient_id", "text", *LABELS]
    assert table.id.is_unique and table.text.is_unique
    table = table.set_index("patient_id")

    labels = pd.read_csv(public_data / "tcga/labels.csv", dtype="string", index_col="patient_id")
    pd.testing.assert_frame_equal(table[LABELS], labels.loc[table.index, LABELS])

    benchmark = pd.read_parquet(public_data / "tcga/benchmark.parquet").set_index("patient_id")
    assert set(table.index) == set(benchmark.index)
    same = [table.text[patient].split() == text.split() for patient, text in benchmark.text.items()]
    assert sum(same) > 0.95 * len(same)
    assert not table.text.str.contains(r"\b[89]\d{3}/3\b|\bC\d\d\.\d\b|TCGA-\w\w-\w{4}").any()


def test_the_registry_holds_the_clinical_tables_checksums(public_data):
    registry = public.REGISTRY.read_text()
    for path in (public_data / "tcga/clinical").iterdir():
        assert f"clinical/{path.name} {sha256(path)}\n" in registry


def test_newsgroups_has_the_papers_counts(public_data, monkeypatch):
    monkeypatch.setenv("DEMUR_DATA", str(public_data))
    table = public.newsgroups()
    assert list(table.columns) == ["id", "text", "label"]
    assert table.label.value_counts()[public.GROUPS].tolist() == [799, 973, 987, 628]


def test_downloaded_reports_are_joined_blanked_and_deduplicated(downloads):
    (row,) = public.tcga().itertuples()
    assert row.text.strip() == "Adenocarcinoma, 2.5 cm, CD10 negative."
    assert (row.site, row.subsite, row.histology, row.laterality) == (
        "C34",
        "C34.1",
        "8140",
        "right",
    )


def test_downloaded_posts_lose_headers_signatures_and_short_words(downloads):
    table = public.newsgroups()
    assert set(table.text) == {"low Earth orbit Yes 400"}
    assert table.id.tolist() == [f"{s}/{g}/1" for s in ("test", "train") for g in public.GROUPS]
    assert table.label.tolist() == public.GROUPS * 2


@pytest.mark.parametrize("load", [public.tcga, public.newsgroups])
class TestDownload:
    def test_the_second_use_needs_no_server(self, downloads, load):
        first = load()
        for path in downloads.iterdir():
            path.unlink()
        pd.testing.assert_frame_equal(load(), first)

    def test_a_wrong_checksum_is_refused_and_not_cached(self, downloads, load):
        contents = {path: path.read_bytes() for path in downloads.iterdir()}
        for path in contents:
            path.write_bytes(b"damaged")
        with pytest.raises(InputError, match=r"checksum is wrong.*DEMUR_DATA"):
            load()
        for path, content in contents.items():
            path.write_bytes(content)
        assert len(load())

    @pytest.mark.filterwarnings("ignore:Retry downloading")
    def test_a_failure_points_to_demur_data(self, downloads, load):
        for path in downloads.iterdir():
            path.unlink()
        with pytest.raises(InputError, match=r"Could not download.*DEMUR_DATA"):
            load()

    def test_what_demur_data_lacks_is_downloaded(self, downloads, load, tmp_path, monkeypatch):
        monkeypatch.setenv("DEMUR_DATA", str(tmp_path))
        assert len(load())

    def test_a_mistyped_demur_data_is_an_error(self, downloads, load, tmp_path, monkeypatch):
        monkeypatch.setenv("DEMUR_DATA", str(tmp_path / "absent"))
        with pytest.raises(InputError, match="not a folder"):
            load()


@pytest.mark.parametrize("name", [public.REPORTS, "clinical/lung.txt"])
def test_a_damaged_local_file_is_named(downloads, tmp_path, monkeypatch, name):
    (tmp_path / "tcga/clinical").mkdir(parents=True)
    (tmp_path / "tcga" / name).write_text("damaged")
    monkeypatch.setenv("DEMUR_DATA", str(tmp_path))
    with pytest.raises(InputError, match=name):
        public.tcga()
