"""Each name in runtime_stub/ belongs to one family of kernels.

Within a folder, a target's stub replaces the portable one on purpose. Between folders, the first
definition would silently win, and give one family's kernels the other's code.
"""

import re
import unittest
from collections import defaultdict
from pathlib import Path

STUBS = Path(__file__).resolve().parents[2] / "runtime_stub"
# A macro, or a function, table or type that is declared at the start of a line.
DEFINITION = re.compile(
    r"^(?:#\s*define |(?=[\w}])[^=\n]*?\b(?=\w+[(\[;]))((?:ox|OX)_\w+)", re.MULTILINE
)


class Names(unittest.TestCase):
    def test_no_name_is_defined_in_two_folders(self):
        folders = defaultdict(set)
        for stub in STUBS.rglob("*.h"):
            for name in DEFINITION.findall(stub.read_text()):
                folders[name].add(stub.parent.name)
        self.assertLessEqual({"OX_PARALLEL", "ox_vf", "ox_vf_load"}, folders.keys())
        self.assertEqual({name: found for name, found in folders.items() if len(found) > 1}, {})
