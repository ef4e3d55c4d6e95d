import json

import numpy as np
import pytest
from PIL import Image
from support import shared


@pytest.fixture(params=["grey21x24", "rgb19x23", "rgb50"])
def reference(request):
    """Patches, p, largest box, and the output of the method's authors' program."""
    file = shared(f"reference/fractal/{request.param}.json")
    case = json.loads(file.read_text())
    pixels = np.array(Image.open(file.with_name(case["image"])))
    return pixels[None], case["p"], case["box_sizes"][-1], np.array([case["values"]])
