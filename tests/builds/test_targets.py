import pytest

from guardfix.builds.targets import nearest
from guardfix.model import Release


@pytest.mark.parametrize(
    ("release", "lowest"), [(Release(11, 8), 35), (Release(12, 0), 50), (Release(13, 0), 75)]
)
def test_a_lost_architecture_gives_way_to_the_lowest_so_that_no_further_gpu_is_lost(release, lowest):
    assert nearest(30, release) == lowest
