import re
import shutil
import threading
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

from piquet_agents.play.server import Server
from piquet_agents.play.session import Session

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
expect.set_options(timeout=120_000)  # a first move may compile kernels


@pytest.fixture
def serve():
    """Serves a session, or else a new game against `heuristic`, until the test ends."""

    def start(session=None, port=0, seed=1, **options):
        server = stack.enter_context(Server(session or Session.start("heuristic", seed, **options), port))
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        stack.callback(server.shutdown)
        return server

    with ExitStack() as stack:
        yield start


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        pytest.skip("there is no Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def page(browser):
    tab, errors = browser.new_page(), []
    tab.set_default_timeout(120_000)
    tab.on("pageerror", lambda error: errors.append(error))
    tab.on("request", lambda request: re.match("http://127|data:|file:", request.url) or errors.append(request))
    yield tab
    tab.close()
    assert errors == []
