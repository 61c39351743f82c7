"""The limits of the machine and of a container."""

import os
import subprocess
import sys
from types import SimpleNamespace

import proclimits
import pytest

from svmstruct_py import InputError
from svmstruct_py.core import limits, pool


@pytest.fixture(autouse=True)
def forgetting():
    yield (clear := lambda: (limits._system_memory.cache_clear(), pool._quota.cache_clear()))()
    clear()


@pytest.mark.parametrize(("quota", "threads"), [(None, 16), (2.5, 3), (0.2, 1), (64, 16)])
def test_threads_keep_to_the_quota(quota, threads, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(16), raising=False)
    monkeypatch.setattr(proclimits, "get_cpu_limit", lambda: quota)
    assert (pool.Pool().threads, pool.Pool(5).threads) == (threads, 5)


@pytest.mark.parametrize("platform", ["linux", "win32"])
@pytest.mark.parametrize(("container", "told"), [(None, "2.0"), (1 << 30, "1.0")])
def test_memory_keeps_to_the_container_or_the_machine(platform, container, told, monkeypatch):
    budget = container and SimpleNamespace(limit=container)
    monkeypatch.setattr(proclimits, "get_memory_budget", lambda: budget)
    monkeypatch.setattr(proclimits, "get_machine_memory_bytes", lambda: 2 << 30)
    monkeypatch.setattr(limits, "sys", SimpleNamespace(platform=platform))
    limits.require_memory(1 << 26, "it", "")
    with pytest.raises(InputError, match=f"need 4.0 GiB of memory, and there is {told} GiB"):
        limits.require_memory(1 << 29, "it", "")


def test_a_small_file_does_not_wait_for_the_limits(write):
    script = """if True:
        import sys
        from svmstruct_py import compat
        assert compat.svm_hmm_learn(["-c", "1", "train", "model"]) == 0
        assert compat.svm_hmm_classify(["train", "model"]) == 0
        assert "proclimits" not in sys.modules"""
    write("train", "1 qid:1 1:1\n2 qid:1 2:1\n")
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
