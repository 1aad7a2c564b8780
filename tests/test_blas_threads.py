"""BLAS keeps to one thread while gpufx works, and is the user's again afterwards."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import ThreadpoolController

import gpufx
from gpufx.backend.scheduler import map_chunks
from gpufx.backend.selection import cpu_backend

BLAS = ThreadpoolController().select(user_api="blas")
pytestmark = pytest.mark.skipif(
    {library.get("threading_layer") for library in BLAS.info()} != {"pthreads"},
    reason="needs a BLAS whose thread count is one for the process",
)


def threads():
    return {library["num_threads"] for library in BLAS.info()}


class Spy:
    """A large matrix whose product is the thread count at that moment."""

    shape = (1000, 1000)

    def __matmul__(self, other):
        return threads()


def product(*_):
    return cpu_backend().matmul(Spy(), Spy())


def pooled_products(*_):
    with gpufx.config_context(n_jobs=2):
        return [seen for _, seen in map_chunks(cpu_backend(), product, [range(8)], size=1)]


def test_products_have_one_thread_whichever_thread_came_first():
    before = threads()
    with ThreadPoolExecutor(1) as other:
        seen = [product(), other.submit(product).result(), product(), *pooled_products()]
    assert seen == [{1}] * 11 and threads() == before


def test_the_users_own_limit_works_before_and_after():
    pooled_products()
    with BLAS.limit(limits=3):
        assert threads() == {3}
        assert [product(), *pooled_products()] == [{1}] * 9
        assert threads() == {3}


def test_overlapping_callers_leave_the_count_as_it_was():
    before = threads()
    with ThreadPoolExecutor(4) as callers:
        assert list(callers.map(pooled_products, range(40))) == [[{1}] * 8] * 40
    assert threads() == before


def test_a_fit_does_not_depend_on_the_threads_of_blas():
    X, y = np.random.default_rng(0).normal(size=(100, 2)), np.arange(80) % 2
    results = []
    for limit in 1, 2:
        with BLAS.limit(limits=limit), gpufx.config_context(backend="numpy", n_jobs=2):
            results.append(gpufx.ShapeWaveClassifier().fit(X[:80], y).predict_proba(X[80:]))
    np.testing.assert_array_equal(*results)
