import pytest

from tests.loopback import bind_closed_port


@pytest.fixture
def simulate_outage(settings):
    """Return a function that points a tool, such as "GET_QUOTATION", at a reserved loopback port with no listener."""
    with bind_closed_port() as url:
        settings.FACT_MAX_ATTEMPTS = 1

        def fail_tool(tool):
            settings.FACT_URLS = {tool: url + "/{policyNo}"}

        yield fail_tool
