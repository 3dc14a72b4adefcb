import pytest

from tests.loopback import LoopbackServer


@pytest.fixture(autouse=True)
def require_guideline(guideline):
    """Publish the guideline. Without evidence, no evaluation recommends approval."""


@pytest.fixture
def junior(make_user):
    return make_user("underwriter", username="junior", authority_limit=1_000_000)


@pytest.fixture
def chief(make_user):
    return make_user("senior", username="chief", authority_limit=5_000_000_000)


class PolicySystem(LoopbackServer):
    """A fake policy system that returns `answer`, a (status, body) pair. It never responds if the status is None."""

    def __init__(self):
        super().__init__()
        self.url += "/"
        self.received, self.answer = [], (200, b'{"reference": "PAS-7"}')

    def respond(self, handler):
        self.received.append(({name.lower(): value for name, value in handler.headers.items()}, handler.body))
        status, body = self.answer
        if status is None:
            self.closing.wait(30)
        else:
            handler.send(status, body, {"Location": "/elsewhere"})


@pytest.fixture
def server():
    with PolicySystem() as policy_system:
        yield policy_system
