"""Each front spells the options of an error in its own way."""

import pickle

import pytest

from svmstruct_py import InputError, Option, Source, UsageError, learn
from svmstruct_py.core.errors import Message
from svmstruct_py.data_formats.errors import as_flag, spelling
from svmstruct_py.estimators.errors import naming_parameters


def test_python_names_keywords(write):
    with pytest.raises(UsageError, match=r"^min_count must be at least 1, not 0") as caught:
        learn(write("train", "1 1:1\n-1 2:1\n"), "binary", min_count=0)
    assert caught.value.options == ["min_count"]


def test_a_plugins_option_is_spelled_after_pickling_and_its_value_stays_text():
    with pytest.raises(UsageError) as caught:
        Option("own_size", 1).convert("{c} --seed")
    error = pickle.loads(pickle.dumps(caught.value))
    assert error.options == ["own_size"]
    assert str(error) == "own_size must be a whole number, not '{c} --seed'."
    with spelling(as_flag):
        assert str(error) == "--own-size must be a whole number, not '{c} --seed'."


def test_a_hint_survives_pickling(write):
    with pytest.raises(InputError) as caught:
        list(Source(write("file", b"\xe9")).lines())
    error = pickle.loads(pickle.dumps(caught.value))
    with spelling(as_flag):
        assert (error.line, error.options, "--encoding" in str(error)) == (1, ["encoding"], True)


def test_estimators_name_their_parameters():
    with pytest.raises(UsageError) as caught, naming_parameters():
        raise UsageError(Message("{c:{}}, {max_iterations}, {seed}, {}", 2, "--seed {c}"))
    assert str(caught.value) == "C=2, max_iter, random_state, --seed {c}"
    assert caught.value.options == ["C", "max_iter", "random_state"]
