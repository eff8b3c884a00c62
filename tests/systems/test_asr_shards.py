from hypothesis import given
from hypothesis import strategies as st

from sertk.systems.asr.shards import divide


@given(st.lists(st.floats(0, 50), min_size=1, max_size=60), st.floats(10, 200))
def test_shards_keep_every_item_in_order_and_are_about_as_long_as_asked(seconds, about):
    shards = divide(range(len(seconds)), seconds, about)
    assert [item for shard in shards for item in shard] == list(range(len(seconds)))
    assert all(shards)
    assert all(sum(seconds[item] for item in shard) <= about + 50.001 for shard in shards)
