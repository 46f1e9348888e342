import pytest

from nearkin.report import tsne


@pytest.fixture(scope="module", autouse=True)
def small_maps():
    """Laying out the map is most of a report's time."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tsne, "MOST_DOTS", 600)
        yield


@pytest.fixture
def visit(browser):
    """Opens a report. The test fails if the page logs, throws, alerts or asks for anything."""
    context, faults = browser.new_context(offline=True), []

    def open_page(path, width=1280):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 900})
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda fault: faults.append(fault))
        page.on("request", lambda asked: asked.url == path.as_uri() or faults.append(asked))
        page.goto(path.as_uri())
        return page

    yield open_page
    context.close()
    assert not faults
