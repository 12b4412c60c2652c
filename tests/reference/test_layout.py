"""The source tree keeps to the rules of docs/architecture.md."""

import re
import unittest
from collections import Counter, defaultdict
from itertools import pairwise
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
MOST_C_FILES = 16


def sources():
    """The text of each C file and header, by its path below compiler/ or codegen/."""
    return {
        path.relative_to(ROOT / top): path.read_text()
        for top in ("compiler", "codegen")
        for path in (ROOT / top).rglob("*.[ch]")
    }


def documented_arrows():
    """For each folder, those that the page's arrows lead to directly."""
    page = (ROOT / "docs/architecture.md").read_text()
    chains = page.split("Includes point one way")[1].split("```")[1]
    arrows = defaultdict(set)
    for chain in chains.strip().splitlines():
        for source, target in pairwise(chain.split(" → ")):
            arrows[source].add(target)
    return arrows


def reachable(arrows, folder):
    """A cycle among the arrows is a RecursionError."""
    return {folder}.union(*(reachable(arrows, target) for target in arrows[folder]))


def wrong_includes(files):
    arrows, folders = documented_arrows(), {path.parts[0] for path in sources()} | {".."}
    return [
        f"{path} includes {header}"
        for path, text in files.items()
        for header in re.findall(r'^\s*#\s*include ["<](?:compiler/|codegen/)?(.*)[">]', text, re.M)
        if header.split("/")[0] in folders - reachable(arrows, path.parts[0])
    ]


def crowded_folders(paths):
    counts = Counter(path.parent for path in paths if path.suffix == ".c")
    return [str(f) for f, count in counts.items() if count > MOST_C_FILES and f.name != "ops"]


class LayoutTest(unittest.TestCase):
    def test_includes_point_one_way(self):
        self.assertEqual(wrong_includes(sources()), [])

    def test_no_folder_is_crowded(self):
        self.assertEqual(crowded_folders(sources()), [])

    def test_wrong_includes_are_found(self):
        for path, header in [
            ("ir/x.c", "kernel/target.h"),
            ("opt/fuse/x.c", "frontend/model.h"),
            ("kernel/x.h", "codegen/isa/targets.h"),
            ("cli/x.c", "base/text.h"),
            ("base/x.c", "../ir/graph.h"),
            ("unlisted/x.c", "ir/graph.h"),
        ]:
            with self.subTest(path):
                self.assertEqual(len(wrong_includes({Path(path): f'#include "{header}"'})), 1)

    def test_a_crowded_folder_is_found(self):
        paths = [Path(f"{folder}/{i}.c") for folder in ("ir", "decompose/ops") for i in range(17)]
        self.assertEqual(crowded_folders(paths), ["ir"])
        self.assertEqual(crowded_folders(paths[1:]), [])
