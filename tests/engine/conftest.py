"""Kernels check no bounds. Here each buffer ends at a page that faults, so an overrun crashes."""

import ctypes
import mmap
import sys

import numpy as np
import pytest

from briskmlp.engine.layers import layout
from briskmlp.engine.parallel import division
from briskmlp.engine.step import memory

PAGE = mmap.PAGESIZE


def fenced_pieces(count, size, dtype):
    """As `memory.pieces`, with a guard page before and after each piece."""
    itemsize = np.dtype(dtype).itemsize
    room = layout.round_up(size * itemsize, PAGE)
    pages = np.frombuffer(mmap.mmap(-1, count * (room + PAGE) + PAGE), np.uint8)
    for fence in range(0, len(pages), room + PAGE):
        address = ctypes.c_void_p(pages.ctypes.data + fence)
        assert ctypes.CDLL(None).mprotect(address, ctypes.c_size_t(PAGE), 0) == 0
    return pages[PAGE + room - size * itemsize : -PAGE].view(dtype), (room + PAGE) // itemsize


@pytest.fixture(scope="module")
def fenced_memory():
    with pytest.MonkeyPatch.context() as patch:
        if sys.platform != "win32":
            patch.setattr(layout, "zeros", lambda count, dtype: fenced_pieces(1, count, dtype)[0])
            patch.setattr(memory, "pieces", fenced_pieces)
        patch.setattr(division, "BARRIER_COST", 1)  # cut even small steps into parts
        patch.setattr(division, "TRANSFER_COST", 0)
        patch.setattr(division, "CACHED_WEIGHTS", 100)  # and small layers into bands
        yield
