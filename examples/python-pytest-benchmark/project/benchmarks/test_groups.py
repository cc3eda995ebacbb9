import pytest
from anagrams import groups


@pytest.mark.parametrize("count", [100, 1000])
def test_groups(benchmark, count):
    words = [str(number) for number in range(count)]
    assert sum(map(len, benchmark(groups, words))) == count
