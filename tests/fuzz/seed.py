"""Write a fuzz target's first inputs: seed.py TARGET FOLDER"""

import io
import sys
from pathlib import Path

import numpy as np
import onnx

ROOT = Path(__file__).resolve().parents[2]
LARGEST_SEED = 16 * 1024


def models():
    """Our own, and ONNX's test of each operator."""
    yield from ROOT.glob("tests/cases/**/model.onnx")
    yield from ROOT.glob("samples/**/*.onnx")
    yield from Path(onnx.__file__).parent.glob("backend/test/data/*/*/model.onnx")


def arrays():
    for dtype in ("?", "i1", ">i2", "<u4", ">f8", "f2", "<U3", "S2", "c8"):
        for order, version, shape in (("C", 1, ()), ("F", 2, (2, 3, 2)), ("C", 3, (0, 4))):
            file = io.BytesIO()
            np.lib.format.write_array(file, np.ones(shape, dtype, order), (version, 0))
            yield file.getvalue()


SEEDS = {
    "model": lambda: map(Path.read_bytes, sorted(models())),
    "npy": arrays,
    "templater": lambda: map(Path.read_bytes, sorted(ROOT.glob("codegen/**/*.in"))),
}

if __name__ == "__main__":
    folder = Path(sys.argv[2])
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS[sys.argv[1]]()):
        if len(seed) <= LARGEST_SEED:
            (folder / f"seed-{number}").write_bytes(seed)
