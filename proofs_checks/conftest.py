import pytest

pytest.register_assert_rewrite("proofs_checks.bounds")

from proofs_checks.implementations import Fast, Reference  # noqa: E402


@pytest.fixture(scope="session", params=[Reference(), Fast()], ids=["reference", "fast"])
def implementation(request):
    return request.param
