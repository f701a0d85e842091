import gc
from dataclasses import FrozenInstanceError, field, replace
from importlib import import_module

import pytest

from jupyter_agent.core.events import RoundBegan, TextDelta, ThinkingDelta
from jupyter_agent.core.loading import LazyRegex, frozen
from jupyter_agent.core.messages import Image
from jupyter_agent.tools import FAMILIES


def test_a_frozen_class_behaves_as_a_frozen_dataclass():
    image = Image("image/png", "unseen")
    assert repr(image) == "Image(media_type='image/png')"
    assert len({image, replace(image), replace(image, data="other")}) == 2
    assert (RoundBegan() == RoundBegan(), TextDelta("a") == ThinkingDelta("a")) == (True, False)
    with pytest.raises(FrozenInstanceError):
        image.data = ""
    with pytest.raises(FrozenInstanceError):
        del image.data


def test_a_frozen_class_takes_its_fields_and_no_others():
    @frozen
    class Order:
        item: str
        count: int = 1
        notes: list = field(default_factory=list)

    assert vars(Order("tea")) == {"item": "tea", "count": 1, "notes": []}
    assert Order("tea", 2, ["hot"]) == Order(notes=["hot"], count=2, item="tea")
    assert Order("tea").notes is not Order("tea").notes
    for in_order, by_name in [((), {}), (("a", 1, [], 2), {}), ((), {"itme": "tea"})]:
        with pytest.raises(TypeError, match="Order takes item, count, notes"):
            Order(*in_order, **by_name)


def test_every_pattern_that_waits_for_its_first_use_compiles():
    for name in ("session", "history.check", *(f"tools.{family}" for family in FAMILIES)):
        import_module(f"jupyter_agent.{name}")
    patterns = [each for each in gc.get_objects() if type(each) is LazyRegex]
    assert patterns
    assert [each.search.__self__.pattern for each in patterns] == [p.pattern for p in patterns]
