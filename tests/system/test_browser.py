import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.conftest import need
from tests.support.data import groups
from tests.support.keys import new_key
from tests.support.tls_proxy import tls_proxy_to

BROWSER = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
HOSTILE = "<script>alert(1)</script>"

pytestmark = pytest.mark.parametrize("stack", ["embedded"], indirect=True)


@pytest.fixture
def page():
    need(BROWSER, "Chromium is")
    with sync_playwright() as playwright:
        page, page.errors = (
            playwright.chromium.launch(executable_path=BROWSER, args=QUIET).new_page(ignore_https_errors=True),
            [],
        )
        page.set_default_timeout(120_000)
        page.on("console", lambda message: message.type == "error" and page.errors.append(message.text))
        page.on("pageerror", page.errors.append)
        page.on("dialog", page.errors.append)
        yield page


def picture_loads(page):
    page.wait_for_selector("figure img")
    assert page.eval_on_selector("figure img", "image => image.decode().then(() => image.naturalWidth)") > 500


def test_upload_run_look_and_compare(kume, page):
    content = f"{HOSTILE},$y$\n" + "".join(f"{x},{y}\n" for x, y in groups(90)[0].tolist())
    assert "default-src 'self'" in page.goto(kume.url).headers["content-security-policy"]
    page.set_input_files("#file", {"name": f"{HOSTILE[:8]}.csv", "mimeType": "text/csv", "buffer": content.encode()})
    expect(page.get_by_label(HOSTILE, exact=True)).to_be_checked()
    dataset_url = page.url

    page.select_option("#algorithm", "kmeans")
    page.locator("fieldset:visible [name=k]").press("Enter")
    picture_loads(page)
    expect(page.locator("table.sortable tbody tr")).to_have_count(3)
    page.get_by_role("button", name="profiles").click()
    picture_loads(page)
    assert '"algorithm":"kmeans"' in page.inner_text("pre")

    page.goto(dataset_url)
    for box in page.locator("[name=algorithms]").all():
        box.set_checked(box.get_attribute("value") in ("kmeans", "mst"))
    page.get_by_role("button", name="Compare").click()
    picture_loads(page)
    page.locator("#runs").get_by_role("button", name="Clusters").click()
    counts = list(map(int, page.locator("#runs td:nth-child(4)").all_inner_texts()))
    assert len(counts) == 17 and counts == sorted(counts, reverse=True)

    kume.result(algorithm="kmeans", params={"k": 2}, dataset="iris")  # a second job to pick
    page.set_viewport_size({"width": 380, "height": 700})
    page.goto(kume.url)
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
    for box in page.locator("[name=jobs]").all()[:2]:
        box.check()
    page.get_by_role("button", name="Compare the picked jobs").click()
    expect(page.locator("#runs tbody tr")).to_have_count(2)
    assert page.errors == []


def test_errors_are_shown_and_a_job_can_be_cancelled(kume, page):
    page.goto(kume.url)
    page.set_input_files("#file", {"name": "bad.csv", "mimeType": "text/csv", "buffer": b"x,y\n1,2\n3,oops\n4,5\n"})
    expect(page.get_by_role("alert")).to_contain_text("line 3")
    assert page.goto(f"{kume.url}/ui/jobs/none").status == 404 and "no job" in page.inner_text("main")
    job = kume.submit(
        algorithm="kmeans", params={"k": 100, "restarts": 1000}, data=groups(9000, 8, apart=0)[0].tolist()
    )
    page.goto(f"{kume.url}/ui/jobs/{job['id']}")
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("main")).to_contain_text("was cancelled")


def test_sign_in_see_only_ones_own_work_and_sign_out(idle, page):
    idle.start("api")
    others = idle.upload(b"x,y\n1,2\n3,4\n", name="of another key")
    new_key(idle, "first")
    key = new_key(idle, "second")

    def sign_in(text):
        page.get_by_label("API key").fill(text)
        page.get_by_role("button", name="Sign in").click()

    with tls_proxy_to(idle) as proxy:
        for url in (idle.url, proxy):
            page.goto(f"{url}/ui/datasets/iris")
            sign_in("wrong")
            expect(page.get_by_role("alert")).to_contain_text("not valid")
            sign_in(key)
            page.wait_for_url(f"{url}/ui/datasets/iris")
            (cookie,) = page.context.cookies()
            assert (cookie["httpOnly"], cookie["sameSite"], cookie["secure"]) == (True, "Lax", url == proxy)
            assert key not in cookie["value"] and page.evaluate("document.cookie") == ""

            page.goto(url)
            page.set_input_files("#file", {"name": "mine.csv", "mimeType": "text/csv", "buffer": b"x,y\n1,2\n5,6\n"})
            page.wait_for_url("**/ui/datasets/*")
            assert page.goto(f"{url}/ui/datasets/{others['id']}").status == 404
            page.goto(url)
            assert "mine.csv" in page.inner_text("main") and "of another key" not in page.inner_text("main")

            page.get_by_role("button", name="Sign out").click()
            expect(page.get_by_label("API key")).to_be_visible()
            assert page.context.cookies() == [] and page.evaluate("fetch('/jobs').then(answer => answer.status)") == 401
