"""Writes measured figures into the tables of docs/performance.md, and draws its chart."""

import json
import re
from pathlib import Path
from statistics import geometric_mean

DOCS = Path(__file__).resolve().parents[2] / "docs"
CMSIS_NN = json.loads(Path(__file__).with_name("cmsis_nn.json").read_text())
CORES = {
    "cortex-m4": "Cortex-M4",
    "cortex-m55": "Cortex-M55",
    "cortex-m0": "Cortex-M0",
    "rv32imc": "RV32IMC",
}
HEADINGS = ["instructions", "gain", "flash", "share", "RAM", "share"]


def table(headings, rows):
    """The first column is aligned left, and the others right."""
    lines = [headings, [":--", *["--:"] * (len(headings) - 1)], *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def gain(ours, theirs):
    return theirs["instructions"] / ours["instructions"]


def comparison(ours, theirs):
    cells = [f"{ours['instructions']:,}", f"{gain(ours, theirs):.2f}"]
    for key in ("flash_bytes", "ram_bytes"):
        cells += [f"{ours[key]:,}", f"{ours[key] / theirs[key]:.2f}"]
    return cells


def contests(measured, build, core):
    """Each model's name, our figures and CMSIS-NN's."""
    for name, theirs in CMSIS_NN[core].items():
        yield name, measured[build][name], theirs
        if whole := measured.get(f"{build}, all channels", {}).get(name):
            yield f"{name}, all channels", whole, theirs


def contest_table(measured, build, core):
    rows = [[name, *comparison(*pair)] for name, *pair in contests(measured, build, core)]
    return table(["model", *HEADINGS], rows)


def mean_table(measured):
    rows = []
    for core, title in CORES.items():
        as_compiled = measured[core]
        whole = as_compiled | measured[f"{core}, all channels"]
        means = (
            geometric_mean(gain(ours[name], theirs) for name, theirs in CMSIS_NN[core].items())
            for ours in (as_compiled, whole)
        )
        rows.append([title, *(f"{mean:.2f}" for mean in means)])
    return table(["core", "mean gain", "with `--keep-dead-channels`"], rows)


def small_network_table(measured):
    rows = [
        [name, f"{f['macs']:,}", f"{f['instructions']:,}", f"{f['instructions'] / f['macs']:.2f}"]
        for name, f in measured["cortex-m4"].items()
        if name not in CMSIS_NN["cortex-m4"]
    ]
    return table(["network", "MACs", "instructions", "per MAC"], rows)


def cycle_table(measured):
    m4, m0 = measured["cortex-m4"], measured["cortex-m0"]
    counts = {n: [m4[n]["cycles"], m4[n]["stm32l4_cycles"], m0[n]["cycles"]] for n in m4}
    rows = [[name, *(f"{n:,}" for n in counts[name])] for name in CMSIS_NN["cortex-m4"]]
    return table(["model", "Cortex-M4", "STM32L4", "Cortex-M0+"], rows)


def text(x, y, words, style=""):
    return f'<text x="{x:.0f}" y="{y}"{style}>{words}</text>'


def chart_panel(measured, core, left, top):
    """A bar for each model, against a line for CMSIS-NN."""
    unit, pitch, start = 38, 22, left + 120
    shapes = [text(left, top, CORES[core], ' font-weight="bold"')]
    y = top + 10
    for name, ours, theirs in contests(measured, core, core):
        width = gain(ours, theirs) * unit
        colour = "#93b7e3" if "," in name else "#2a6fbb"
        shapes += [
            text(start - 6, y + 12, name, ' text-anchor="end"'),
            f'<rect x="{start}" y="{y}" width="{width:.1f}" height="16" fill="{colour}"/>',
            text(start + width + 5, y + 12, f"{gain(ours, theirs):.1f}×"),
        ]
        y += pitch
    line = f"M{start + unit} {top + 6}V{y}"
    return [
        *shapes,
        f'<path d="{line}" stroke="#222" stroke-dasharray="3 2"/>',
        text(start + unit, y + 13, "CMSIS-NN", ' text-anchor="middle" fill="#555"'),
    ]


def chart(measured):
    title = "CMSIS-NN's instructions divided by onnxc's, on int8 MLPerf Tiny (longer is better)"
    shapes = [
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 800 420" width="800" '
        'font-family="sans-serif" font-size="12" fill="#222">',
        '<rect width="800" height="420" fill="#fff"/>',
        text(16, 26, title, ' font-size="15"'),
    ]
    for i, core in enumerate(CORES):
        shapes += chart_panel(measured, core, 16 + i % 2 * 390, 60 + i // 2 * 182)
    return "\n".join([*shapes, "</svg>\n"])


def update(measured):
    """Each table follows a comment that names it."""
    tables = {core: contest_table(measured, core, core) for core in CORES}
    tables |= {goal: contest_table(measured, goal, "cortex-m4") for goal in ("ram", "flash")}
    tables |= {"means": mean_table(measured), "small": small_network_table(measured)}
    tables["cycles"] = cycle_table(measured)
    page = DOCS / "performance.md"
    pattern = r"(<!-- table: (\S+) -->\n)(?:\|.*\n)*"
    page.write_text(re.sub(pattern, lambda m: m[1] + tables[m[2]], page.read_text()))
    (DOCS / "performance.svg").write_text(chart(measured))
