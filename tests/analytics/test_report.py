"""The report, in a real browser."""

import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect, sync_playwright

from absa_batch.analytics.report.facts import excerpt
from tests.analytics.stores import review

MARKUP = '</script><img src=x onerror="window.broken=1"> {{plotly}} $& <!--'
ODD_HOTEL = "<b>O'Neil</b> & #1 é"
REVIEWS = [
    *[review("melati", "kamar|bersih|+", day="2026-02-02", rating=5, city="Bandung", hotel_name="Hotel Melati")] * 30,
    *[review("melati", "😍 AC|rusak|-", day="2026-06-02", rating=1, city="Bandung")] * 15,
    *[review("melati", "staf|ramah|+", day="2026-05-02", rating=5, city="Bandung")] * 15,
    *[review(ODD_HOTEL, "<i>wifi</i>|lemot|-", text=f"kecoa {MARKUP}", city="Bandung")] * 40,
]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--host-resolver-rules=MAP * ~NOTFOUND"])


@pytest.fixture
def report(cli, store, tmp_path, browser):
    """Opens the report offline, and fails on any error or request that the page makes."""
    page, faults = browser.new_context(offline=True).new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("request", lambda request: request.url.startswith(("file:", "data:")) or faults.append(request.url))

    def call(*options):
        outcome = cli("report", "--store", store, "--out", tmp_path / "report.html", *options)
        assert outcome.code == 0, outcome.err
        page.goto((tmp_path / "report.html").as_uri())
        return page

    yield call
    page.close()
    assert faults == []


def section(page, title):
    return page.locator("section", has=page.get_by_role("heading", name=title, exact=True))


def test_from_the_portfolio_to_a_hotel(stored, report):
    stored(REVIEWS)
    page = report()
    expect(section(page, "What changed")).to_contain_text("0% (0 of 30 reviews) before, 50% (15 of 30 reviews) now")
    page.get_by_role("button", name="Air conditioning").click()
    expect(page.locator(".heat tbody tr").first).to_contain_text("Hotel Melati")
    page.locator(".heat").get_by_role("link", name="Hotel Melati").click()
    complaints = section(page, "Top complaints, in guests' words")
    expect(complaints.locator("h3")).to_have_text("Air conditioning: 25% (15 of 60 reviews)")
    expect(complaints.locator("blockquote").first.locator("mark")).to_have_text(["😍 AC", "rusak"])
    expect(section(page, "Against other hotels")).to_contain_text("40 reviews of other hotels in Bandung")
    expect(section(page, "Where ratings are lost")).to_contain_text("association")
    expect(page.locator(".chart .point")).to_have_count(3, timeout=30_000)
    page.get_by_role("button", name="ID").click()
    expect(section(page, "Keluhan dan pujian")).to_contain_text("Kebersihan")


def test_markup_stays_text_and_a_phone_needs_no_sideways_scrolling(stored, report):
    stored(REVIEWS)
    page = report("--language", "id")
    page.set_viewport_size({"width": 360, "height": 740})
    for hotel in ("Semua hotel", "Hotel Melati", ODD_HOTEL):
        page.get_by_role("combobox").select_option(label=hotel)
        expect(page.locator("h1")).to_have_text(hotel)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
    expect(section(page, "Hama, pencurian, dan bahaya")).to_contain_text(MARKUP)
    assert page.locator("img, i").count() == 0
    assert page.evaluate("window.broken") is None


def test_one_hotel_s_report_holds_no_other_hotel_s_reviews(stored, report, tmp_path):
    stored([*REVIEWS, review("kenanga", "ac|dingin|+", text="RAHASIA kecoa")])
    page = report("--hotel", "melati", "--competitor", "kenanga", "--since", "2026-04-01")
    expect(page.locator("h1")).to_have_text("melati")
    expect(page.locator(".figures")).to_contain_text("30 reviews")
    html = (tmp_path / "report.html").read_text()
    assert ("RAHASIA" in html, "O'Neil" in html) == (False, False)


def test_reviews_without_dates_ratings_or_triplets(stored, report):
    stored([review("a", day=None, text="halo"), review("b", day=None, status="empty")])
    page = report()
    for hotel in "ab":
        page.get_by_role("combobox").select_option(label=hotel)
        expect(page.locator("h1")).to_have_text(hotel)


@pytest.mark.parametrize(
    "options", [["--hotel", "nope"], ["--since", "2030-01-01"], ["--competitor", "melati"], ["--until", "soon"]]
)
def test_wrong_requests(cli, stored, store, tmp_path, options):
    stored(REVIEWS)
    assert cli("report", "--store", store, "--out", tmp_path / "r.html", *options).code == 2
    assert not (tmp_path / "r.html").exists()


@given(st.text("ab 😍", min_size=20, max_size=60), st.lists(st.integers(0, 20), min_size=4, max_size=4, unique=True))
def test_an_excerpt_marks_its_spans_and_invents_nothing(text, cuts):
    a, b, c, d = sorted(cuts)
    pieces = excerpt(text, [(c, d), (a, b)], 5)
    assert pieces[1::2] == [text[a:b], text[c:d]]
    assert "".join(pieces).removeprefix("… ").removesuffix(" …") in text
