"""What all HTML pages share: the templates' rules, the style and the plotting scripts."""

import re
from importlib.resources import files

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape
from plotly.offline import get_plotlyjs

from tracesync.reports import words


def page_of(package: str, template: str, **values: object) -> str:
    """Fills a template from the package's templates folder. It also gets `words` and `style`."""
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader("tracesync.reports")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: words.printable(value) if type(value) is str else value,
    )
    environment.filters["prose"] = _prose
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment.get_template(template).render(words=words, style=asset("report.css"), **values)


def asset(name: str, package: str = "tracesync.reports") -> Markup:
    return Markup(files(package).joinpath("templates", name).read_text(encoding="utf-8"))


def plotting_scripts() -> list[Markup]:
    return [Markup(get_plotlyjs()), asset("charts.js")]


def _prose(text: str) -> Markup:
    return Markup(re.sub(r"`(tracesync [^`]*)`", r"<code>\1</code>", str(escape(words.printable(text)))))
