"""The stack is small, and the compiler's report with the header's macro accounts for all of it."""

import re
import unittest

from machines import Board
from machines.cases import StoredCase
from machines.measuring import measure_source
from workspace import RESNET, WorkspaceTest

MOST_BYTES = 768


def deepest_chain(graph, function):
    """The graph is what gcc's -fcallgraph-info=su writes."""
    name = re.escape(function)
    own = re.search(rf'title: "{name}" label: "[^"]*\\n(\d+) bytes \(static\)', graph)
    callees = set(re.findall(rf'sourcename: "{name}" targetname: "([^"]+)"', graph))
    below = max((deepest_chain(graph, callee) for callee in callees), default=0)
    return below + (int(own[1]) if own else 0)


class StackTest(WorkspaceTest):
    def test_the_macro_covers_what_the_compiler_misses(self):
        calls = StoredCase(RESNET).calls()[:1]
        for target in ("cortex-m0", "cortex-m4", "cortex-m55", "rv32imc"):
            with self.subTest(target):
                self.onnxc(RESNET / "model.onnx", "--target", target)
                board = Board(target, flags="-O2 -fcallgraph-info=su")
                used = measure_source(board, self.folder / "model.c", calls).figures["stack_bytes"]
                reported = deepest_chain((self.folder / "model.ci").read_text(), "model_run")
                header = (self.folder / "model.h").read_text()
                assembly = int(re.search(r"MODEL_ASSEMBLY_STACK_BYTES (\d+)", header)[1])
                self.assertLessEqual(used, reported + assembly)
                self.assertLess(reported + assembly, MOST_BYTES)


if __name__ == "__main__":
    unittest.main()
