from functools import cache

import pytest

import nearkin
from nearkin.report import tsne
from tests.report.samples import train


@pytest.fixture(scope="module", autouse=True)
def small_maps():
    """Laying out the map is most of a report's time."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tsne, "MOST_DOTS", 600)
        yield


@pytest.fixture(scope="module")
def report(request, tmp_path_factory):
    """A model by name, loaded from its file, and its report. Each is made once."""
    folder = tmp_path_factory.mktemp("reports")

    @cache
    def made(name):
        train(name, request.getfixturevalue).save(folder / name)
        model = nearkin.load(folder / name)
        model.report(folder / f"{name}.html")
        return model, folder / f"{name}.html"

    return made


@pytest.fixture
def visit(browser):
    """Opens a report. The test fails if the page logs, throws, alerts or asks for anything."""
    context, faults = browser.new_context(offline=True), []

    def open_page(path, width=1280, **media):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 720})
        page.emulate_media(**media)
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda fault: faults.append(fault))
        page.on("request", lambda asked: asked.url == path.as_uri() or faults.append(asked))
        page.goto(path.as_uri())
        return page

    yield open_page
    context.close()
    assert not faults
