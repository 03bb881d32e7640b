import numpy as np
import pytest
from threadpoolctl import threadpool_limits


@pytest.fixture(autouse=True, scope="session")
def _as_the_api_runs():
    """Tests that call the inner layers get the floating-point settings that the API gives them."""
    with np.errstate(all="ignore"), threadpool_limits(1):
        yield
