from dataclasses import FrozenInstanceError, replace

import pytest

from jupyter_agent.core.events import RoundBegan, TextDelta, ThinkingDelta
from jupyter_agent.core.messages import Image


def test_a_frozen_class_behaves_as_a_frozen_dataclass():
    image = Image("image/png", "unseen")
    assert repr(image) == "Image(media_type='image/png')"
    assert len({image, replace(image), replace(image, data="other")}) == 2
    assert (RoundBegan() == RoundBegan(), TextDelta("a") == ThinkingDelta("a")) == (True, False)
    with pytest.raises(FrozenInstanceError):
        image.data = ""
