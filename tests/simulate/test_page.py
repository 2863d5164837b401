"""The plots against the number of hosts, in a real browser."""

import json

from tests.reports import browser


def test_the_page_plots_each_algorithm_against_the_hosts_without_a_network(cli, tmp_path):
    rows = json.loads(cli("simulate", "--hosts", 100, "--length", 10, "--html", "page.html", "--json").stdout)[
        "results"
    ]
    assert sorted({row["hosts"] for row in rows}) == [4, 16, 64, 100]

    with browser.start(tmp_path / "profile") as chromium:
        browser.visit(chromium, tmp_path / "page.html")
        assert chromium.get_log("browser") == []
        assert browser.requests(chromium) == [(tmp_path / "page.html").as_uri()]
        lines = "return Object.fromEntries(document.getElementById(arguments[0]).data.map(t => [t.name, t.y]))"
        plotted = {plot: chromium.execute_script(lines, plot) for plot in ("round", "at_round", "mid_job")}
        assert chromium.execute_script("return document.querySelector('tbody').rows.length") == len(rows)

    for algorithm in ("tree", "linear", "median", "probe"):
        own = [row for row in rows if row["algorithm"] == algorithm]
        assert plotted["round"][algorithm] == [row["round_ns"] for row in own]
        for moment in ("at_round", "mid_job"):
            assert plotted[moment][algorithm] == [max(row[moment]["p99_ns"], 1) for row in own]
