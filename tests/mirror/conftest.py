import pytest

from tests.support.published import PublishedStore


@pytest.fixture
def published(tmp_path):
    with PublishedStore(tmp_path) as published:
        yield published
