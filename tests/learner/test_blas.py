"""The limit on BLAS's threads."""

from threadpoolctl import threadpool_info, threadpool_limits

from omnitron._learner.blas import one_blas_thread


def test_blas_has_one_thread_until_the_last_fit_ends():
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with threadpool_limits(2, "blas"):
        before = threads()
        with one_blas_thread():
            assert 1 in threads()
            with one_blas_thread():
                pass
            assert 1 in threads()
        assert threads() == before
