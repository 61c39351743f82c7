import pickle
from dataclasses import FrozenInstanceError, asdict, dataclass, replace

import pytest

from svmstruct_py.data_formats.frozen import frozen


@frozen
class Ours:
    a: int
    b: str = "b"


@frozen
class Longer(Ours):
    c: tuple = ()


@dataclass(frozen=True)
class Standard:
    a: int
    b: str = "b"


@pytest.mark.parametrize("cls", [Standard, Ours])
def test_it_behaves_as_a_frozen_dataclass(cls):
    one = cls(1)
    assert repr(one) == f"{cls.__name__}(a=1, b='b')"
    assert one == cls(b="b", a=1) == pickle.loads(pickle.dumps(one)) != cls(1, "c")
    assert one != (1, "b")
    assert hash(one) == hash(cls(1, "b"))
    assert asdict(replace(one, b="c")) == {"a": 1, "b": "c"}
    with pytest.raises(FrozenInstanceError):
        one.a = 2
    with pytest.raises(FrozenInstanceError):
        del one.a
    for arguments, keywords in [((), {}), ((1, "b", 3), {}), ((1,), {"a": 1}), ((1,), {"c": 1})]:
        with pytest.raises(TypeError):
            cls(*arguments, **keywords)


def test_a_subclass_adds_its_fields():
    assert asdict(Longer(1, "x", (2,))) == {"a": 1, "b": "x", "c": (2,)}
    assert Longer(1) != Ours(1)
