"""The pages and the API, without a browser."""

import io
import logging
import re
import time

import pandas as pd
import pytest

from benchmarks.desk_load import hidden
from demur.abstention.decisions import Reason
from demur.desk import accounts
from demur.desk.store import schema
from demur.desk.web import coder, sign_in
from demur.desk.web.app import create_app
from demur.desk.web.wording import REASONS
from tests.desk.office import ANN, MEG, PASSWORD, Office
from tests.tickets import NAME, TOPICS


@pytest.fixture
def app(office):
    return create_app(office.desk)


@pytest.fixture
def local(tmp_path, model):
    """For what does not depend on the database."""
    office = Office.create(tmp_path, model)
    return office, create_app(office.desk)


class Visitor:
    def __init__(self, app, user=None):
        self.client = app.test_client()
        if user:
            self.post("/sign-in", name=user.name, password=PASSWORD)

    def get(self, path):
        return self.client.get(path, follow_redirects=True)

    def post(self, path, **form):
        form.setdefault("csrf_token", hidden(self.get("/password").text, "csrf_token"))
        return self.client.post(path, data=form, follow_redirects=True)


def routes(app, method):
    rules = (rule for rule in app.url_map.iter_rules() if method in rule.methods)
    return {re.sub("<[^>]*>", "1", rule.rule): rule.endpoint for rule in rules}


def test_every_page_needs_a_sign_in_a_role_and_a_token_against_csrf(local):
    _, app = local
    stranger, ann = Visitor(app), Visitor(app, ANN)
    for method in ("GET", "POST"):
        for path, endpoint in routes(app, method).items():
            anonymous, signed = (x.client.open(path, method=method) for x in (stranger, ann))
            if path.startswith("/api"):
                assert anonymous.status_code == signed.status_code == 401
            elif endpoint not in sign_in._PUBLIC:
                assert anonymous.location == "/sign-in"
                if path.startswith("/manager"):
                    assert signed.status_code == 403
            if method == "POST" and not path.startswith(("/api", "/manager")):
                assert (signed.status_code, "form has expired" in signed.text) == (400, True)
    page = ann.get("/")
    assert page.headers["Cache-Control"] == "no-store"
    assert "default-src 'self'" in page.headers["Content-Security-Policy"]
    assert ann.client.get("/", headers={"Host": "elsewhere.example"}).status_code == 400


def test_sign_in_is_throttled_and_expires(office, app, monkeypatch):
    def after(seconds):
        monkeypatch.setattr(time, "time", lambda: started + seconds)

    guesser, ann, started = Visitor(app), Visitor(app, ANN), time.time()
    tries = ["wrong"] * accounts.TRIES_A_NAME + [PASSWORD]
    statuses = [guesser.post("/sign-in", name="bob", password=each).status_code for each in tries]
    assert statuses == [401] * accounts.TRIES_A_NAME + [429]
    after(accounts.THROTTLE_SECONDS + 60)
    assert "waiting" in guesser.post("/sign-in", name="bob", password=PASSWORD).text
    after(3700)
    assert "signed out" in ann.get("/").text and "waiting" in guesser.get("/").text
    office.do(accounts.change_user, "bob", active=False)
    assert "signed out" in guesser.get("/").text


def test_signing_out_and_a_used_link_end_on_the_server(local):
    office, app = local
    link, ann = office.do(accounts.issue_token, "ann", accounts.TokenKind.LINK), Visitor(app)
    assert [ann.get(f"/sign-in/{link}").status_code for _ in range(2)] == [200, 404]
    cookie = ann.client.get_cookie(app.config["SESSION_COOKIE_NAME"])
    assert cookie.http_only
    ann.post("/sign-out")
    ann.client.set_cookie(cookie.key, cookie.value)
    assert "signed out" in ann.get("/").text


def test_nothing_of_the_model_reaches_a_blind_coder(office, app, clear, unclear):
    """Two reports that the model treats differently have the same page, but for their words."""
    office.set(audit_share=1)
    pair = pd.concat([clear[:1], unclear[:1]]).assign(patient_id="p")
    office.add(pair)
    ann = Visitor(app, ANN)
    assert {row.state for row in office.rows(schema.reports)} == {"auto", "open"}

    def page(number):
        text = ann.post(f"/reports/{number}", action="take").text
        for each in (*pair.text, *pair.id):
            text = text.replace(each, "")
        return re.sub(r'reports/\d|shown=\d|name="csrf_token" value="[^"]*"', "", text)

    assert page(1) == page(2)
    assert not re.search("|".join([*TOPICS, "billing", "shipping", "technical", "<mark"]), page(1))
    assert ann.get("/reports/1/evidence/0").status_code == 404
    for wanted in ({"status": "auto"}, {"field": "topic"}):
        assert "No report matches" in ann.post("/search", **wanted).text
    office.save(2)
    office.save(1)
    assert "model" not in ann.get("/reports/1").text
    assert "Scored" in Visitor(app, MEG).get("/reports/1").text


def test_a_refused_form_comes_back_as_it_was_typed(office, app, fresh):
    office.add(fresh[fresh.vague][:2])
    (ann := Visitor(app, ANN)).post("/next")
    page = ann.post("/reports/1", revision=1, note="my note", **{"code-1": "nonsense"})
    assert page.status_code == 422 and 'value="nonsense"' in page.text and "my note" in page.text
    assert office.rows(schema.notes) == []
    assert ann.get("/reports/99").status_code == ann.get("/reports/" + "9" * 30).status_code == 404


def test_reads_are_logged_and_no_text_is(office, app, fresh, caplog, monkeypatch):
    caplog.set_level(logging.DEBUG, "demur.desk")
    office.add(fresh[:2].assign(text=f"billing {NAME}", patient_id=NAME))
    ann = Visitor(app, ANN)
    assert NAME in ann.get("/reports/1").text
    found = ann.post("/search", words=NAME, name=NAME)
    assert found.request.full_path == "/search?" and "/reports/2" in found.text
    ann.get(f"/{NAME}?{NAME}")
    monkeypatch.setattr(coder, "view_of", lambda *_: {}[NAME])
    assert NAME not in (failed := ann.get("/reports/1")).text and failed.status_code == 500
    logged = [record.getMessage() for record in caplog.records if record.name == "demur.desk"]
    assert any("KeyError" in line for line in logged) and not any(NAME in line for line in logged)
    assert [(row.user, row.report) for row in office.rows(schema.reads)] == [("ann", 1), ("ann", 2)]


def test_the_managers_pages_open_on_an_empty_desk_and_a_busy_one(office, app, fresh):
    meg = Visitor(app, MEG)
    paths = [path for path in routes(app, "GET") if path.startswith("/manager") and "1" not in path]
    assert {meg.get(path).status_code for path in ["/", "/search", *paths]} == {200}
    office.set(audit_share=0.5)
    office.add(fresh[:40].assign(laboratory="North"))
    office.finish(topic="crash")
    assert {meg.get(path).status_code for path in ["/manager/suspensions/1", *paths]} == {200}
    assert all(words in meg.get("/manager").text for words in ("NORTH", "suspended", "Settle"))
    assert "needs one manager" in meg.post("/manager/users/change", name="meg", role="coder").text
    assert "from 0 to 1" in meg.post("/manager/settings", percent="nan", keep_texts="").text


def test_uploads_have_a_limit(local, monkeypatch):
    office, app = local
    monkeypatch.setattr(sign_in, "UPLOAD_BYTES", 1000)
    page = Visitor(app, MEG).post("/manager/upload", file=(io.BytesIO(b"x" * 2000), "big.csv"))
    assert (page.status_code, office.rows(schema.reports)) == (413, [])


def test_the_nightly_job(local, data, monkeypatch):
    office, app = local
    monkeypatch.setattr("demur.desk.web.api.PAGE", 400)
    token, client = (
        office.do(accounts.issue_token, "meg", accounts.TokenKind.API),
        app.test_client(),
    )
    client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {token}"
    assert client.post("/api/reports?group=customer", data=data.read_bytes()).json["new"] == 600
    first = client.get("/api/codes").json
    second = client.get(f"/api/codes?after={first['after']}").json
    assert (len(first["reports"]), len(second["reports"]), second["after"]) == (400, 200, None)
    office.save(number := office.next(), topic="late")
    [changed] = client.get(f"/api/codes?since={first['as_of']}").json["reports"]
    assert (changed["id"], changed["topic"]) == (office.report(number).row.id, "late")
    status = client.get("/api/status").json
    assert status["automated"] + sum(status["backlog"]["by_queue"].values()) == 599
    assert client.get("/api/export?format=exe").json["error"].startswith("The format must")
    refusal = client.post("/api/reports", data=f"a,b\n{NAME},2")
    assert (refusal.status_code, refusal.json["error"][:8]) == (400, "The file")
    assert NAME not in refusal.text and not list(office.desk.folder.glob(".demur*"))


def test_every_reason_has_plain_words():
    assert {reason.text for reason in Reason if reason} <= set(REASONS)
