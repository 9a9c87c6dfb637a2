import matplotlib
import pytest
from matplotlib import pyplot


@pytest.fixture(autouse=True)
def offscreen_figures():
    matplotlib.use("agg")
    yield
    pyplot.close("all")
