import pytest

from absa_batch import connect
from tests.analytics.stores import add_run


@pytest.fixture
def stored(store):
    def call(reviews, **options):
        add_run(store, reviews, **options)
        return connect(store)

    return call
