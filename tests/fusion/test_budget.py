import pytest
from hypothesis import given
from hypothesis import strategies as st

from phytolab.fusion.blend import budget

HEADS = 10


def planned(photos, passes):
    area = budget.affordable_area(photos, HEADS, passes, largest=4)
    return budget.effort(area, photos, HEADS, passes)


@given(st.integers(10, 50_000), st.floats(-1000, 1e6))
def test_a_plan_keeps_to_its_budget_unless_it_is_the_least_there_is(photos, passes):
    effort = planned(photos, passes)
    assert effort.changed > 0
    assert effort.steps > 0
    assert effort.passes(photos, HEADS) <= passes + 1e-6 or effort == planned(photos, 0)


@given(st.integers(10, 50_000))
def test_by_default_every_set_gets_the_usual_size(photos):
    assert budget.affordable_area(photos, HEADS, budget.default_passes(photos), largest=1) == 1


def test_more_time_buys_changed_photos_and_then_pixels_but_none_that_the_photos_lack():
    short, usual, long = (planned(2000, passes) for passes in (1500, 7000, 60_000))
    assert short.area < usual.area == 1 < long.area
    assert usual.changed < planned(2000, 9000).changed
    assert budget.affordable_area(2000, HEADS, 60_000, largest=1.3) == 1


@pytest.mark.parametrize(
    ("aspect", "shape"), [(1, (224, 224)), (1 / 2, (154, 322)), (4 / 3, (252, 196)), (100, (392, 126))]
)
def test_the_shape_follows_the_photos_in_whole_patches(aspect, shape):
    assert budget.shape_for(1, aspect) == shape
