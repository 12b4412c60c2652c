"""Builds generated C and runs it, on this machine or on an emulated board. Nothing here uses
onnxc's own runners, so it can judge them too.

    board = Board("cortex-m55", "clang-19", "-O3 -fstack-protector-all")
    check_model(board, model, [(feeds, expected)], ["--io-in-arena"], rtol=0, atol=0)
    (y,) = run_model(board, model, feeds, like=expected)
    check_case(Host("aarch64-linux-gnu-gcc -static", "aarch64", "qemu-aarch64"), folder)

The C is built as strict C99. A wrong answer, a warning, a fault or a write outside a buffer raises
Failure, an AssertionError whose `stage` is "onnxc", "cc", "run", "status" or "answer". A build that
this machine can't run raises unittest.SkipTest, so give each build a subTest of its own.
"""

from .boards import COMPILERS, CORES, Board
from .calls import Call
from .cases import check_case, check_model, run_model
from .host import Host
from .tools import Failure

__all__ = [
    "COMPILERS",
    "CORES",
    "Board",
    "Call",
    "Failure",
    "Host",
    "check_case",
    "check_model",
    "run_model",
]
