"""The HTML report in a real browser."""

from dataclasses import replace

import numpy as np
import pytest
from selenium.webdriver import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

import tracesync
from tests import analyses
from tests.reports import browser as chromium

PLOTS = ["curves", "drifts", "latencies", "pairs", "tree"]


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with chromium.start(tmp_path_factory.mktemp("profile")) as browser:
        yield browser


@pytest.fixture
def show(browser, tmp_path):
    """Opens the page of an analysis. Whatever the test does there must log nothing and fetch nothing."""
    page = tmp_path / "report.html"

    def open_page(analysis):
        report = tracesync.report(replace(analysis, output=tmp_path), html=page)
        chromium.visit(browser, page)
        return report

    yield open_page
    assert browser.get_log("browser") == []
    assert chromium.requests(browser) == [page.as_uri()]


def texts(browser, selector):
    script = "return [...document.querySelectorAll(arguments[0])].map((element) => element.textContent.trim())"
    return browser.execute_script(script, selector)


def column(browser, number):
    return texts(browser, f"#ranks tbody tr:not([hidden]) td:nth-child({number})")


def drawn(browser):
    return [plot.get_attribute("id") for plot in browser.find_elements(By.CSS_SELECTOR, ".js-plotly-plot")]


def point_at(browser, selector, number):
    mark = browser.find_elements(By.CSS_SELECTOR, selector)[number]
    browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", mark)
    ActionChains(browser).move_to_element(mark).perform()
    return WebDriverWait(browser, 20).until(lambda _: texts(browser, ".hovertext"))[0]


def test_the_page_shows_the_report_and_sorts_and_filters_its_ranks(browser, show):
    report = show(analyses.small())
    assert drawn(browser) == PLOTS
    assert " ".join(texts(browser, "#verdict > *")) == str(report.verdict)
    assert texts(browser, "#findings b") == [finding.headline for finding in report.findings]
    assert texts(browser, "#ranks tbody tr:nth-child(4) td")[:6] == [
        *("3", "node01", "-7200.000000 s", "-7200.004100 s", "+41.000 ppm", "500 ns")
    ]
    assert "tracesync run --probe SECONDS" in texts(browser, ".remedy code")
    drift = browser.find_element(By.XPATH, "//th/button[.='Drift']")
    drift.click()
    assert column(browser, 1) == list("450123")
    drift.click()
    assert column(browser, 1) == list("230145")
    browser.find_element(By.ID, "filter").send_keys("NODE02")
    assert (column(browser, 1), texts(browser, "#shown")) == (["4", "5"], ["2 of 6"])


def test_plots_hold_the_injected_figures_and_zoom(browser, show):
    show(analyses.small())
    curve = browser.execute_script("return curves.data.find((t) => t.customdata?.[0][1] === 'node02')")
    lowest = min(zip(curve["y"][:-1], curve["x"], strict=False))
    assert lowest == pytest.approx((-9, 50), abs=0.01)  # in µs and s
    counts = "return latencies.data.map((t) => t.customdata.reduce((sum, [count]) => sum + count, 0))"
    assert browser.execute_script(counts) == [2, 3, 5, 0]
    area = browser.find_element(By.CSS_SELECTOR, "#curves .nsewdrag")
    browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", area)
    ActionChains(browser).drag_and_drop_by_offset(area, 200, 60).perform()
    low, high = browser.execute_script("return curves.layout.xaxis.range")
    assert 45 < low < high < 80


def test_hostile_host_names_stay_text(browser, show):
    clocks = [analyses.clock(drift_ppm=10 + number) for number in range(len(analyses.HOSTILE))]
    before = analyses.census([-5, 9], [(0, 4, 1, 0, 5)])
    source = {"source": analyses.HOSTILE[0], "notes": tuple(analyses.HOSTILE), "before": before}
    show(analyses.with_rounds(analyses.analysis(clocks, analyses.HOSTILE, **source), steps=[(0, 1, 10**9)]))
    assert drawn(browser) == PLOTS
    assert column(browser, 2)[:3] == analyses.HOSTILE[:3]
    assert analyses.HOSTILE[0] in texts(browser, "#verdict")[0]
    assert analyses.HOSTILE[4] in texts(browser, "#legend button")
    assert point_at(browser, "#drifts .point", 4) == analyses.HOSTILE[4] + "+14.000 ppm"


def test_the_page_of_4096_ranks_is_small_and_works(browser, show, tmp_path):
    found = analyses.cluster(4096, 1)
    show(replace(found, members=tuple(replace(m, host=f"{m.host}.rack.cluster.example") for m in found.members)))
    assert (tmp_path / "report.html").stat().st_size < 10_000_000
    assert drawn(browser) == PLOTS
    browser.execute_script("const th = ranks.tHead.rows[0].cells[4]; th.click(); th.click()")
    assert column(browser, 1)[0] == "7"
    browser.execute_script("ranks.tBodies[0].rows[0].click()")
    assert texts(browser, "#legend button")[-1] == "node07.rack.cluster.example"


@pytest.mark.parametrize(
    ("clocks", "plots"),
    [
        ([analyses.clock()], []),
        ([analyses.clock(), None, replace(analyses.clock(), error_ticks=np.full(2, np.inf))], ["curves", "drifts"]),
    ],
)
def test_plots_with_nothing_to_show_are_left_out(clocks, plots, browser, show):
    show(analyses.analysis(clocks))
    assert (drawn(browser), len(column(browser, 1))) == (plots, len(clocks))
