import pytest
from serving import serving


@pytest.fixture
def page(browser):
    """No tab may raise an error, or ask anything of any other address."""
    with browser.new_context() as context:
        errors, addresses = [], []
        context.on("weberror", lambda error: errors.append(error.error))
        context.on("console", lambda it: "Content Security Policy" in it.text and errors.append(it.text))
        context.on("request", lambda request: addresses.append(request.url))
        context.set_default_timeout(60_000)
        yield context.new_page()
        assert errors == []
        assert all(address.startswith(("http://127.0.0.1:", "data:", "blob:")) for address in addresses)


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """A client of the server that the page's tests share. It translates into capitals."""
    with serving(tmp_path_factory.mktemp("page")) as client:
        yield client
