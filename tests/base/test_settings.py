from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pytest

from demur import InputError
from demur.base.records import from_plain, to_plain
from demur.base.settings import Count, OpenShare, Settings


@dataclass(frozen=True)
class Inner(Settings):
    size: Count | None = field(default=None, metadata={"key": "class"})


@dataclass(frozen=True)
class Outer(Settings):
    share: OpenShare | dict[str, OpenShare] = 0.5
    kinds: list[Literal["a", "b"]] = field(default_factory=list)
    flag: bool = False
    inner: Inner = field(default_factory=Inner)


def test_any_setting_may_be_left_out_and_numpys_values_become_pythons():
    assert Outer.of({"inner": None}) == Outer()
    made = Outer.of({"share": {"x": np.float32(0.25)}, "inner": {"class": np.int64(3)}})
    assert repr(made) == repr(Outer({"x": 0.25}, inner=Inner(3)))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"share": 1}, "share must be a number above 0 and below 1, not 1."),
        ({"share": float("nan")}, "share must be a number above 0 and below 1, not nan."),
        ({"share": None}, "share must be a number above 0 and below 1, not None."),
        ({"share": {"x": "0.5"}}, "share must be a number above 0 and below 1, not '0.5'."),
        ({"kinds": "a"}, "kinds must be a list, not 'a'."),
        ({"kinds": ["c"]}, "kinds must be one of a, b, not 'c'."),
        ({"flag": "yes"}, "flag must be true or false, not 'yes'."),
        ({"inner": {"class": True}}, "inner.class must be a whole number from 1, not True."),
        ({"inner": {"class": 2.0}}, "inner.class must be a whole number from 1, not 2.0."),
        ({"inner": {"size": 2}}, "inner.size is not a setting; the settings are class."),
        ({"inner": 2}, "inner must hold settings, one a line, not 2."),
    ],
)
def test_a_wrong_setting_is_named(given, message):
    with pytest.raises(InputError) as refusal:
        Outer.of(given)
    assert str(refusal.value) == message


def test_a_dataclass_comes_back_from_plain_data():
    made = Outer(kinds=["b"], inner=Inner(2))
    assert to_plain(made)["inner"] == {"class": 2}
    assert from_plain(Outer, to_plain(made)) == made
