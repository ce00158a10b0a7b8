"""A user's quota, which `statvfs` does not show. It is simulated, since setting one needs root."""

import errno
import os

import pytest

from fcao.runtime.disk_faults import diagnose_failure
from fcao.runtime.disk_monitor import DiskMonitor


@pytest.mark.parametrize(
    ("quota_left", "output", "expected"),
    [(0, "", True), (2**20, "write: Disk quota exceeded", False), (2**40, "Disk quota exceeded", None)],
    ids=["exhausted", "freed-by-clean-up", "only-printed"],
)
def test_quota_fault_is_confirmed_suspected_or_absent(tmp_path, monkeypatch, quota_left, output, expected):
    def allocate(descriptor, offset, byte_count):
        if byte_count > quota_left:
            raise OSError(errno.EDQUOT, os.strerror(errno.EDQUOT))

    monkeypatch.setattr(os, "posix_fallocate", allocate, raising=False)

    fault = diagnose_failure(DiskMonitor([tmp_path]), output)

    assert (fault and fault.is_confirmed) is expected
