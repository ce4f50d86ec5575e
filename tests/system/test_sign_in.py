import httpx
import pytest
from sqlalchemy import func, select, update

from kume.store import keys
from kume.store.models import sessions
from tests.support.keys import database_of, new_key
from tests.support.service import service_on

PAGE = {"accept": "text/html,application/xhtml+xml,*/*;q=0.8"}
TABLE = b"x,y\n1,2\n3,4\n"


@pytest.fixture(scope="module")
def api(stack, tmp_path_factory):
    with service_on(stack, tmp_path_factory.mktemp("sign-in")) as service:
        service.start("api")
        yield service
        assert "Traceback" not in service.log()


@pytest.fixture
def key(api, request):
    return new_key(api, request.node.name)


def sign_in(api, key, headers=None, **form):
    response = api.http.post("/ui/sign-in", data={"key": key, **form}, headers=headers)
    api.http.cookies.clear()
    return response


def session(api, key):
    return {"cookie": f"kume_session={sign_in(api, key).cookies['kume_session']}"}


@pytest.mark.parametrize("ending", ["sign-out", "new sign-in", "rotate", "revoke", "expiry"])
def test_a_copy_of_the_cookie_is_useless_once_the_session_ends(api, key, ending, request):
    cookie, elsewhere = session(api, key), session(api, key)
    answer = api.http.get("/jobs", headers=cookie)
    assert (answer.status_code, answer.headers["cache-control"]) == (200, "no-store")
    with database_of(api) as database:
        match ending:
            case "sign-out":
                api.http.post("/ui/sign-out", headers=cookie)
            case "new sign-in":
                sign_in(api, key, cookie)
            case "expiry":
                with database.write() as connection:
                    connection.execute(update(sessions).values(expires_at=1))
                assert api.http.get("/jobs", headers=cookie).status_code == 401
                sign_in(api, key)
                with database.read() as connection:
                    assert connection.scalar(select(func.count()).select_from(sessions)) == 1
            case _:
                getattr(keys, ending)(database, request.node.name)
    assert api.http.get("/jobs", headers=cookie).status_code == 401
    assert api.http.get("/jobs", headers=elsewhere).status_code == (200 if "sign" in ending else 401)


def test_a_token_and_a_key_do_not_stand_for_each_other(api, key):
    token = sign_in(api, key).cookies["kume_session"]
    for headers in ({"authorization": f"Bearer {token}"}, {"cookie": f"kume_session={key}"}):
        assert api.http.get("/jobs", headers=headers).status_code == 401
    assert sign_in(api, token).status_code == 401
    with database_of(api) as database, database.read() as connection:
        kept = str(connection.execute(select(sessions)).all()) + api.log()
    assert token not in kept and key not in kept


def test_signing_in_leads_only_to_the_services_pages(api, key):
    for wanted in ("//a.example", "https://a.example", "/\\a.example", "/\t/a.example", "/ui/jobs/../..//a", "/docs\n"):
        assert sign_in(api, key, next=wanted).headers["location"] == "/"
    assert sign_in(api, f" {key}\n", next="/ui/jobs/0a1").headers["location"] == "/ui/jobs/0a1"


def test_only_the_services_own_pages_may_write(api, key):
    cookie, proxied = session(api, key), {"x-forwarded-host": "kume.example", "x-forwarded-proto": "https"}
    for foreign in (
        {"origin": "https://other.example", **proxied},
        {"origin": "https://other.kume.example", "sec-fetch-site": "same-site", **proxied},
        {"origin": "null"},
    ):
        for path in ("/datasets", "/ui/sign-in", "/ui/sign-out"):
            assert api.http.post(path, data={"key": key}, headers=cookie | foreign).status_code == 403
    for own in (
        {"origin": api.url},
        {"origin": "https://kume.example", **proxied},
        {"origin": "https://kume.example", "sec-fetch-site": "same-origin"},
    ):
        assert api.http.post("/datasets", content=TABLE, headers=cookie | own).is_success
        assert ("Secure" in sign_in(api, key, own).headers["set-cookie"]) == own["origin"].startswith("https")


def test_browsers_get_the_form_and_programs_the_challenge(api, key):
    for path in ("/", "/docs", "/ui/jobs/any"):
        form = api.http.get(path, headers=PAGE)
        assert (form.status_code, form.headers["www-authenticate"]) == (401, "Bearer") and 'name="key"' in form.text
        assert "Basic" in api.http.get(path).headers["www-authenticate"]
    assert api.http.get("/static/kume.css").is_success and api.http.get("/static/%2e%2e/jobs").status_code == 404
    assert api.http.get("/jobs", auth=httpx.BasicAuth("", key)).is_success
    assert api.http.get("/jobs", headers={"authorization": f"Bearer {key}"}).is_success


def test_a_bad_form_is_refused(api, key):
    for body, status in ((b"", 401), (b"key=%ff%00\xff", 401), (b"key=" + b"a" * 5000, 413)):
        response = api.http.post("/ui/sign-in", content=body)
        assert response.status_code == status and "set-cookie" not in response.headers
