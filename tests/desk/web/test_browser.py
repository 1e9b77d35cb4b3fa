"""A coder's day and a manager's, in Chromium at 1,000 pixels, by keyboard alone."""

import shutil
import subprocess

import pandas as pd
import pytest
import requests
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from benchmarks.desk_load import serving
from demur.desk import coding
from demur.desk.store import schema
from tests.desk.office import ANN, PASSWORD, Office
from tests.desk.postgres import require
from tests.tickets import NAME, TOPICS

pytestmark = pytest.mark.slow
HOSTILE = f"</textarea><img src=x onerror=alert(1)> {NAME}"


class Keyboard:
    """A page that is worked by keys, and checked wherever they lead."""

    def __init__(self, page):
        self.page, self.press, self.type = page, page.keyboard.press, page.keyboard.type

    def check(self):
        results = Axe().run(self.page)
        assert results.violations_count == 0, results.generate_report()
        assert self.page.evaluate("document.documentElement.scrollWidth") <= 1000
        assert self.page.locator("img").count() == 0

    def submit(self, key="Enter"):
        with self.page.expect_navigation():
            self.press(key)

    def tab_to(self, role, name):
        target = self.page.get_by_role(role, name=name) if role else self.page.get_by_label(name)
        for _ in range(120):
            if target.first.evaluate("each => each === document.activeElement"):
                return
            self.press("Tab")
        pytest.fail(f"Tab does not reach {name}")

    def use(self, role, name):
        self.tab_to(role, name)
        self.submit()

    def fill(self, label, text):
        self.tab_to(None, label)
        self.type(text)

    def sign_in(self, name):
        self.type(name)
        self.fill("Password", PASSWORD)
        self.submit()

    def shows(self, words):
        expect(self.page.locator("main")).to_contain_text(words)

    def choose(self, typed):
        self.type(typed)
        expect(self.page.get_by_role("listbox")).to_be_visible()
        self.press("Enter")
        expect(self.page.get_by_role("listbox")).to_have_count(0)


@pytest.fixture
def office(tmp_path, model):
    rows = [f"{topic},{cues}" for topic, (_, cues) in TOPICS.items()]
    (names := tmp_path / "names.csv").write_text(
        "\n".join(["code,name", *rows, "lost,Never arrived"])
    )
    return Office.create(tmp_path, model, names=[names])


@pytest.fixture
def keys(office, tmp_path):
    path = require(shutil.which("chromium") or shutil.which("google-chrome"), "Chromium")
    with (
        (tmp_path / "log").open("w") as log,
        serving(office.desk.folder, log=log) as (_, address),
        sync_playwright() as playwright,
    ):
        browser, trouble = playwright.chromium.launch(executable_path=path), []
        page = browser.new_context(viewport={"width": 1000, "height": 800}).new_page()
        page.set_default_timeout(20_000)
        page.on("pageerror", trouble.append)
        page.on(
            "request",
            lambda x: (x.url.startswith(address) and NAME not in x.url) or trouble.append(x),
        )
        page.goto(address)
        yield Keyboard(page)
    assert not trouble
    assert NAME not in (logged := (tmp_path / "log").read_text()) and " 500 " not in logged


def test_a_coders_day(office, keys, clear, unclear):
    vague = unclear[:7].assign(patient_id=list("aabcdef"))
    office.add(vague)
    office.set(audit_share=1)
    office.add(clear[:1].assign(text=lambda own: own.text + HOSTILE))
    page, topic = keys.page, keys.page.get_by_role("combobox", name="topic")
    keys.check()
    keys.sign_in("ann")
    keys.shows("8 reports are waiting")
    keys.check()
    keys.submit()

    # One key takes a suggestion, and a reload keeps it.
    expect(topic).to_be_focused()
    assert page.locator("#text .text mark").count() > 0
    keys.shows(f"Same patient: {vague.id.iloc[1]}")
    keys.check()
    keys.press("2")
    page.reload()
    keys.submit()
    assert office.export().topic[0] == office.report(1).prediction.suggestions("topic")[1]

    # Typing finds a code that the model never saw. The arrows reach a code to overrule.
    keys.type("never arr")
    keys.shows("lost Never arrived")
    keys.check()
    keys.choose("")
    for _ in range(3):
        keys.press("ArrowUp")
    expect(page.locator(".legend")).to_contain_text("team shipping")
    keys.choose("bill")
    keys.submit()
    assert office.export().loc[1, ["team", "topic"]].tolist() == ["billing", "lost"]

    # A second tab's stale form, and the back button, overwrite nothing.
    other = Keyboard(page.context.new_page())
    other.page.goto(page.url)
    keys.submit("Alt+n")
    other.press("1")
    other.submit()
    other.shows("nothing was saved")
    other.check()
    page.go_back()
    keys.shows("called this report not reportable")
    keys.submit("Alt+q")
    keys.submit("Alt+u")
    keys.shows("taken back")
    keys.press("1")
    keys.submit()
    assert [row.is_undo for row in office.rows(schema.codings) if row.report == 3] == [
        False,
        True,
        False,
    ]

    # The blind audit's turn.
    keys.shows("Blind audit")
    keys.shows(HOSTILE)
    keys.check()
    assert page.locator("mark, .suggestions button").count() == 0
    keys.choose("tech")
    keys.choose("crash")
    keys.press("-")
    keys.submit()

    keys.submit("Alt+s")
    keys.press("Alt+m")
    keys.type(HOSTILE)
    keys.use("button", "Add the note")
    keys.shows(HOSTILE)
    keys.press("Alt+a")
    keys.type("Which one?")
    keys.submit("Alt+a")
    keys.submit("Alt+k")
    keys.fill("Words in the text", NAME)
    keys.submit()
    keys.check()
    expect(page.locator("table a")).to_have_count(1)
    keys.use("link", "ann")
    keys.check()
    keys.use("button", "Sign out")
    keys.shows("Sign in")
    assert list(office.export().state) == ["coded"] * 3 + ["open"] * 4 + ["coded"]
    assert (len(office.rows(schema.skips)), office.report(5).row.queue) == (1, "manager")


def test_a_managers_day(office, keys, clear, unclear):
    page = keys.page
    clear = clear.assign(laboratory="North", patient_id=clear.id)
    office.set(audit_share=1)
    office.add(clear[:20])
    office.finish()
    office.set(audit_share=0)
    office.add(clear[20:25])
    office.set(audit_share=1)
    office.add(clear[25:33])
    office.finish(topic="crash")
    office.set(audit_share=0)
    office.add(unclear[:1])
    office.do(coding.ask_manager, office.next(), ANN, HOSTILE)
    keys.sign_in("meg")
    keys.submit("Alt+o")
    keys.shows("Disagreements to settle: 8")
    keys.check()

    keys.use("button", "Settle")
    keys.shows("(the model)")
    keys.check()
    keys.press("2")
    keys.submit()
    keys.shows("Disagreements to settle: 7")
    keys.use("button", "Answer")
    keys.shows(HOSTILE)
    keys.press("Alt+m")
    keys.type("Take the first.")
    keys.submit("Alt+a")
    keys.shows("Questions from coders: 0")
    keys.use("link", "topic")
    keys.check()
    keys.shows("in doubt: 5")
    keys.use("button", "Send them all")
    keys.shows("in doubt: 0")
    keys.fill("Why it is safe", "A rule was misread.")
    keys.submit()
    keys.shows("has resumed")

    keys.use("link", "Files")
    keys.check()
    keys.tab_to(None, "A file of at most 200 MB")
    with page.expect_file_chooser() as chooser:
        keys.press("Space")
    chooser.value.set_files(office.write(clear[33:43]))
    keys.use("button", "Add the reports")
    keys.shows("Added 10 reports")
    keys.tab_to("button", "Download")
    with page.expect_download() as download:
        keys.press("Enter")
    assert len(pd.read_csv(download.value.path())) == 44

    keys.use("link", "Users")
    keys.fill("Name", "zoe")
    keys.fill("First password", PASSWORD)
    keys.submit()
    keys.use("button", "Disable zoe")
    keys.shows("Enable zoe")
    keys.check()
    keys.use("link", "Settings")
    keys.fill("Days for which", "90")
    keys.submit()
    keys.check()
    keys.fill("The patient's id", clear.id.iloc[0])
    keys.submit()
    keys.check()
    keys.use("button", "Erase 1 report")
    keys.use("link", "Log")
    keys.check()
    keys.shows("Erased a patient")
    keys.shows("for 90 days")
    assert clear.id.iloc[0] not in set(office.export().id)
    page.goto(page.url + "/absent")
    keys.check()


def test_tls_and_the_link_that_signs_in(office, tmp_path):
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=desk"
    request += " -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        [*request.split(), "-out", cert, "-keyout", key], check=True, capture_output=True
    )
    with serving(office.desk.folder, "--cert", cert, "--key", key, "--sign-in", "new") as (_, link):
        answer = requests.get(link, verify=cert)
    assert link.startswith("https://") and "Overview" in answer.text
    assert "Secure" in answer.history[0].headers["Set-Cookie"]
