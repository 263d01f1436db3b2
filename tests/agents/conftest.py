import pytest

from loopctl.agents.registry import AGENT_NAMES
from tests.agents.driving import Bench


@pytest.fixture(params=AGENT_NAMES)
def bench(box, real_agent, request):
    """Each real agent in turn. Parametrize it indirectly to choose among them."""
    return Bench(box, real_agent(request.param))
