from itertools import pairwise

import numpy as np
import pytest

from matdl.data.micrographs import Micrograph, Micrographs
from matdl.errors import UserError
from matdl.tasks.micrographs.plan import grouped_plan


def micrographs(*rows, shape=(100, 300)):
    pixels = np.zeros(shape, np.uint8)
    return Micrographs([Micrograph(f"{i}.png", *row, pixels) for i, row in enumerate(rows)])


def test_each_class_holds_out_the_largest_unit_that_it_has_two_of():
    rows = [("a", "s1"), ("a", "s2"), ("b", "s3"), ("b", "s3"), ("c", "s4")]
    plan = grouped_plan(micrographs(*[(*row, None) for row in rows]), 3, 50, seed=0)
    assert [r.unit for r in plan.regions] == 2 * ["specimen"] + 2 * ["micrograph"] + 3 * ["block"]


def test_two_micrographs_a_class_make_two_folds():
    plan = grouped_plan(micrographs(*[(label, "", None) for label in "aabbccddee"]), 3, 50, 0)
    assert [[plan.regions[i].label for i in s.test] for s in plan.splits] == [[0, 1, 2, 3, 4]] * 2


@pytest.mark.parametrize("shape", [(100, 300), (301, 60), (50, 125)])
def test_blocks_lie_inside_and_apart(shape):
    plan = grouped_plan(micrographs(("a", "", None), ("b", "", None), shape=shape), 3, 50, 0)
    axis = int(shape[1] > shape[0])
    spans = [r.window[axis] for r in plan.regions if r.label == 0]
    assert len(spans) == len(plan.splits) >= 2
    assert all(span.stop - span.start >= 50 and span.stop <= shape[axis] for span in spans)
    assert all(b.start - a.stop >= 25 for a, b in pairwise(spans))


def test_plans_that_cannot_work_are_refused():
    with pytest.raises(UserError, match="too small to cut"):
        grouped_plan(micrographs(("a", "", None), ("b", "", None), shape=(60, 124)), 3, 50, 0)
    with pytest.raises(UserError, match="Fold 1 holds every micrograph of the class b"):
        grouped_plan(micrographs(("a", "", "0"), ("a", "", "1"), ("b", "", "1")), 3, 50, 0)
