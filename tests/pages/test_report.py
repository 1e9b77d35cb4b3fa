"""The pages, in a real browser."""

import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

import demur
from demur.pages import report as report_page
from tests.tickets import TINY, tickets

HOSTILE = "</script><img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("google-chrome")
    if not path:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def visit(browser):
    """Open a file offline. It must ask for nothing, raise nothing and gain no image."""
    page = browser.new_context(offline=True, viewport={"width": 1280, "height": 900}).new_page()
    trouble = []
    page.on(
        "request",
        lambda request: request.url.startswith(("file:", "data:")) or trouble.append(request.url),
    )
    page.on("pageerror", trouble.append)
    page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
    yield lambda path: page.goto(path.as_uri()) and page
    assert not trouble
    assert page.locator("img").count() == 0


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """A model and reports with markup in their texts, ids and labels."""
    folder = tmp_path_factory.mktemp("hostile")
    reports = tickets(1500, seed=2).replace({"topic": {"late": HOSTILE}})
    reports["text"] += f" & {HOSTILE}"
    reports["id"] = "<b>" + reports.id
    train = reports[:1100]
    demur.Classifier(**TINY).fit(train.text, train[["team", "topic"]]).save(folder / "model")
    reports[1100:].to_csv(folder / "new.csv", index=False)
    (folder / "names.csv").write_text("code;name\nrefund;Money <i>back\n")
    return folder / "model", folder / "new.csv"


def click_a_point(page, opens):
    plot = page.locator(f".plot[data-opens={opens}]").first
    plot.scroll_into_view_if_needed()
    box = plot.locator(".scatterlayer .point").last.bounding_box()
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, delay=50)


def test_a_click_opens_the_highlighted_report(run, visit, files, tmp_path):
    run(
        "report",
        *files,
        "--names",
        files[0].with_name("names.csv"),
        "--by",
        "vague",
        "--out",
        tmp_path / "report.html",
    )
    page = visit(tmp_path / "report.html")
    expect(page.locator("#summary")).to_contain_text("Holds report text")
    expect(page.locator("#topology")).to_contain_text("refund Money <i>back")
    assert not re.search(
        "patient|patholog|cancer|tumou?r|registry|histolog", page.inner_text("main"), re.I
    )
    click_a_point(page, "report")
    expect(page.locator("#opened .text")).to_contain_text(HOSTILE)
    expect(page.locator("#opened mark.f4").first).to_be_visible()
    page.keyboard.press("Escape")
    click_a_point(page, "node")
    expect(page.locator("#opened")).to_contain_text("Keywords")
    page.locator("#opened button").first.click()
    expect(page.locator("#opened .text")).to_contain_text(HOSTILE)


def test_the_form_without_text_has_no_text_and_no_id(run, visit, files, tmp_path):
    run("report", *files, "--no-text", "--out", tmp_path / "report.html")
    page = visit(tmp_path / "report.html")
    assert page.inner_text("#shards") == "[]"
    assert not re.search(r"(&gt;|u003e)20\d{4}", page.content())


def test_texts_too_long_for_the_page_become_excerpts(monkeypatch):
    text = " ".join(str(number**3) for number in range(400))
    cases = {row: report_page._Opened(row, f"{row} {text[row:]}") for row in range(600)}
    whole = sum(len(shard["packed"]) for shard in report_page._shards(cases))
    monkeypatch.setattr(report_page, "TEXT_BYTES", whole // 2)
    shards = report_page._shards(cases)
    assert len(shards) == 3
    assert sum(len(shard["packed"]) for shard in shards) <= whole // 2


def test_single_explanations_show_the_text_as_it_was(run, read, visit, files, tmp_path):
    run("explain", *files, "--task", "topic", "--out", tmp_path / "each.html")
    page = visit(tmp_path / "each.html")
    assert page.locator(".text").all_text_contents() == read(files[1]).text.tolist()
    expect(page.locator("summary", has_text="abstained (").first).to_contain_text("would have said")
    expect(page.locator(".bars .for").first).to_be_visible()
