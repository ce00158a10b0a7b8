"""Any graph gets a layout, and any duration an axis."""

from itertools import combinations

from hypothesis import given
from hypothesis import strategies as st

from fcao.web.axis import Axis
from fcao.web.layout import MOST_LAYERS_CROSSED, Size, draw

SIZE = Size(100, 30, 40, 10)


@given(st.sets(st.sampled_from(list(combinations(range(14), 2))), max_size=30))
def test_each_box_is_drawn_once_apart_from_the_others_and_arrows_lead_right(arrows):
    drawings = draw(14, tuple(sorted(arrows)), SIZE)
    assert sorted(box for one in drawings for box in one.boxes) == list(range(14))
    assert {arrow for one in drawings for arrow in one.arrows} == arrows
    for one in drawings:
        assert all(one.boxes[source][0] < one.boxes[target][0] for source, target in one.arrows)
        for (x, y), (other_x, other_y) in combinations(one.boxes.values(), 2):
            assert abs(x - other_x) >= SIZE.width or abs(y - other_y) >= SIZE.height


def test_arrows_that_need_not_cross_do_not_and_a_box_stands_beside_what_it_needs():
    (drawing,) = draw(7, ((0, 1), (0, 2), (1, 4), (2, 3), (3, 5), (4, 5), (6, 5)), SIZE)
    x, y = zip(*drawing.boxes.values(), strict=True)
    assert y[1] < y[0] < y[2] and y[4] < y[3] and x[6] == x[3]


def test_a_dense_graph_loses_only_its_longest_arrows():
    (drawing,) = draw(200, tuple(combinations(range(200), 2)), SIZE)
    assert {(box, box + 1) for box in range(199)} <= set(drawing.arrows)
    assert sum(target - source for source, target in drawing.arrows) <= MOST_LAYERS_CROSSED


@given(st.integers(0, 10**11))
def test_an_axis_holds_its_longest_time(ms):
    axis = Axis(ms)
    assert axis.end_ms >= ms and (axis.ticks[0][0], axis.ticks[-1][0]) == ("0.00%", "100.00%")
