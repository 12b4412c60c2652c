"""Counts the instructions, cycles, flash and RAM of int8 models on emulated microcontrollers.

    microcontrollers.py [MODELS]           fails if a figure is over 2% worse than the recorded one
    microcontrollers.py MODELS --record    records the figures, and redraws docs/performance.md

MODELS holds the MLPerf Tiny models as case folders, from tiny_ad_int8 to tiny_wakeword_int8.
Without it they are skipped. The small networks are built here. A figure changes only with the code.
Where cycles are estimated, they are watched instead of instructions.
"""

import argparse
import json
import shlex
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import onnx

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "reference"))
import performance_page
import quantized_networks
from harness import onnxc, save_array
from machines import Board, Call
from machines.cases import generated, load_arrays
from machines.measuring import measure_source

RECORD = Path(__file__).with_name("microcontrollers.json")
TOLERANCE = 1.02
SIZES = ["flash_bytes", "ram_bytes"]
CYCLES = ["cycles", "stm32l4_cycles"]
TINY = ["kws", "vww", "resnet", "ad", "wakeword"]
SMALL = ["lenet", "residual", "mobile", "temporal", "perceptron", "encoder_decoder", "shuffled"]
CLANG = "clang-19 --target=arm-none-eabi -fshort-enums -isystem /usr/include/newlib"
M4 = "--board mps2-an386"


@dataclass
class Build:
    board: str
    models: list
    timed_core: str = ""  # whose cycles are estimated
    options: str = ""


BUILDS = {
    "cortex-m4": Build(M4, TINY + SMALL, "cortex-m4"),
    "no wait states": Build(M4, TINY, "cortex-m4", "--wait-states 0"),
    "cortex-m55": Build(f"--board mps3-an547 --cc '{CLANG}'", TINY),
    "cortex-m0": Build("--board mps2-an385", TINY + SMALL, "cortex-m0"),
    "rv32imc": Build("--board riscv32-virt", TINY),
    "ram": Build(M4, TINY, "cortex-m4", "--optimize ram"),
    "flash": Build(M4, TINY, "cortex-m4", "--optimize flash"),
}
for core in performance_page.CORES:
    BUILDS[f"{core}, all channels"] = replace(
        BUILDS[core], models=["vww"], options="--keep-dead-channels"
    )


def models_and_data(folder, scratch):
    """For each name, the model and the folder that has its input."""
    models = {}
    for name in TINY if folder else []:
        case = folder / f"tiny_{name}_int8"
        models[name] = case / "model.onnx", case / "test_data_set_0"
    for name in SMALL:
        network, data = getattr(quantized_networks, name)(), scratch / name
        data.mkdir()
        onnx.save(quantized_networks.quantize(network, "qdq_int8"), data / "model.onnx")
        save_array(data / "input_0.pb", network.sample()["x"])
        models[name] = data / "model.onnx", data
    return models


def estimate_cycles(model, data, build):
    core = build.timed_core
    calls = [Call({}, load_arrays(data, "input"), [])]
    with generated(model, ["--target", core, "--io-in-arena", *build.options.split()]) as source:
        return measure_source(Board(core), source, calls, with_cycles=True).estimate.figures()


def measure(model, data, build):
    options = [
        "-i",
        data / "input_0.pb",
        *shlex.split(f"{build.board} {build.options}"),
        "--io-in-arena",
        "--json",
    ]
    done = onnxc("bench", model, *options)
    if done.returncode:
        sys.exit(f"{model} {build}: {done.stderr}")
    report = json.loads(done.stdout)
    report["ram_bytes"] += report["stack_bytes"]
    figures = {key: report[key] for key in ["instructions", *SIZES, "macs"]}
    return figures | (estimate_cycles(model, data, build) if build.timed_core else {})


def measure_all(folder, jobs):
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(jobs) as pool:
        models = models_and_data(folder, Path(scratch))
        pending = {
            title: {n: pool.submit(measure, *models[n], build) for n in build.models if n in models}
            for title, build in BUILDS.items()
        }
        return {t: {name: job.result() for name, job in row.items()} for t, row in pending.items()}


def has_regressed(title, name, figures, recorded):
    times = [key for key in CYCLES if key in recorded] or ["instructions"]
    if title == "no wait states":
        times = ["cycles"]
    ratios = {key: figures[key] / recorded[key] for key in times + SIZES}
    is_worse = max(ratios.values()) > TOLERANCE
    columns = (f"{key} {figures[key]:10,} {ratio - 1:+6.1%}" for key, ratio in ratios.items())
    print(f"{title:25}{name:16}", *columns, "WORSE" * is_worse, sep="  ")
    return is_worse


def compare(measured, recorded):
    """Gives how many builds got worse."""
    verdicts = [
        has_regressed(title, name, figures, recorded[title][name])
        for title, models in measured.items()
        for name, figures in models.items()
    ]
    failed, skipped = sum(verdicts), sum(len(b.models) for b in BUILDS.values()) - len(verdicts)
    if skipped:
        print("SKIP the comparison with CMSIS-NN: it needs the MLPerf Tiny models")
    print(f"{len(verdicts) - failed} passed, {failed} failed, {skipped} skipped")
    return failed


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("models", type=Path, nargs="?", metavar="MODELS")
    parser.add_argument("--record", action="store_true")
    parser.add_argument("--jobs", type=int, default=1)
    arguments = parser.parse_args()
    if arguments.record and not arguments.models:
        parser.error("--record needs MODELS")
    measured = measure_all(arguments.models, arguments.jobs)
    if arguments.record:
        RECORD.write_text(json.dumps(measured, indent=1) + "\n")
        performance_page.update(measured)
    elif regressions := compare(measured, json.loads(RECORD.read_text())):
        sys.exit(f"{regressions} builds got worse; if that is the price of something, use --record")


if __name__ == "__main__":
    main()
