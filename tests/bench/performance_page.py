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
# What each core's time is counted in. A Cortex-M4 runs from flash, as on the board that MLPerf
# Tiny's results come from.
COUNTS = dict.fromkeys(CORES, "instructions") | {
    "cortex-m4": "stm32l4_cycles",
    "cortex-m0": "cycles",
}
# The best MLPerf Tiny results on an STM32L4R5 at 120 MHz, in cycles.
PUBLISHED = {
    "kws": "5.18M (ST, v1.2)",
    "vww": "10.67M (ST, v1.2)",
    "resnet": "19.8M (ST, v1.2)",
    "ad": "0.486M (Plumerai, v1.1)",
}


def table(headings, rows):
    """The first column is aligned left, and the others right."""
    lines = [headings, [":--", *["--:"] * (len(headings) - 1)], *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def unit_of(count):
    return count.removeprefix("stm32l4_")


def gain(ours, theirs, count):
    return theirs[count] / ours[count]


def comparison(ours, theirs, count):
    cells = [f"{ours[count]:,}", f"{gain(ours, theirs, count):.2f}"]
    for key in ("flash_bytes", "ram_bytes"):
        cells += [f"{ours[key]:,}", f"{ours[key] / theirs[key]:.2f}"]
    return cells


def contests(measured, build, core):
    """Each model's name, our figures and CMSIS-NN's."""
    for name, theirs in CMSIS_NN[core].items():
        yield name, measured[build][name], theirs
        if whole := measured.get(f"{build}, all channels", {}).get(name):
            yield f"{name}, all channels", whole, theirs


def contest_table(measured, build, core, count):
    rows = [[name, *comparison(*pair, count)] for name, *pair in contests(measured, build, core)]
    return table(["model", unit_of(count), "gain", "flash", "share", "RAM", "share"], rows)


def mean_gain(ours, core, count):
    gains = [gain(ours[name], theirs, count) for name, theirs in CMSIS_NN[core].items()]
    return f"{geometric_mean(gains):.2f}"


def mean_table(measured):
    rows = []
    for core, title in CORES.items():
        whole = measured[core] | measured[f"{core}, all channels"]
        means = [mean_gain(ours, core, COUNTS[core]) for ours in (measured[core], whole)]
        rows.append([f"{title}, in {unit_of(COUNTS[core])}", *means])
    unhindered = mean_gain(measured["no wait states"], "cortex-m4", "cycles")
    rows.insert(1, ["Cortex-M4 with `--wait-states 0`, in cycles", unhindered, ""])
    return table(["core", "mean gain", "with `--keep-dead-channels`"], rows)


def small_network_table(measured):
    rows = [
        [name, *(f"{f[key]:,}" for key in ("macs", "stm32l4_cycles", "cycles"))]
        for name, f in measured["cortex-m4"].items()
        if name not in CMSIS_NN["cortex-m4"]
    ]
    return table(["network", "MACs", "cycles", "without the wait states"], rows)


def published_table(measured):
    rows = [
        [name, *(f"{f['stm32l4_cycles'] / 1e6:.3g}M" for f in pair), PUBLISHED[name.split(",")[0]]]
        for name, *pair in contests(measured, "cortex-m4", "cortex-m4")
        if name.split(",")[0] in PUBLISHED
    ]
    return table(
        ["model", "onnxc, estimated", "CMSIS-NN, estimated", "best published, measured"], rows
    )


def text(x, y, words, style=""):
    return f'<text x="{x:.0f}" y="{y}"{style}>{words}</text>'


def chart_panel(measured, core, left, top):
    """A bar for each model, against a line for CMSIS-NN."""
    unit, pitch, start = 38, 22, left + 120
    shapes = [text(left, top, f"{CORES[core]}, in {unit_of(COUNTS[core])}", ' font-weight="bold"')]
    y = top + 10
    for name, ours, theirs in contests(measured, core, core):
        factor = gain(ours, theirs, COUNTS[core])
        width = factor * unit
        colour = "#93b7e3" if "," in name else "#2a6fbb"
        shapes += [
            text(start - 6, y + 12, name, ' text-anchor="end"'),
            f'<rect x="{start}" y="{y}" width="{width:.1f}" height="16" fill="{colour}"/>',
            text(start + width + 5, y + 12, f"{factor:.1f}×"),
        ]
        y += pitch
    line = f"M{start + unit} {top + 6}V{y}"
    return [
        *shapes,
        f'<path d="{line}" stroke="#222" stroke-dasharray="3 2"/>',
        text(start + unit, y + 13, "CMSIS-NN", ' text-anchor="middle" fill="#555"'),
    ]


def chart(measured):
    title = "CMSIS-NN's time divided by onnxc's, on int8 MLPerf Tiny (longer is better)"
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
    m4 = "cortex-m4"
    tables = {core: contest_table(measured, core, core, COUNTS[core]) for core in CORES}
    tables |= {goal: contest_table(measured, goal, m4, COUNTS[m4]) for goal in ("ram", "flash")}
    tables["no-wait-states"] = contest_table(measured, "no wait states", m4, "cycles")
    tables |= {"means": mean_table(measured), "small": small_network_table(measured)}
    tables["published"] = published_table(measured)
    pattern = r"(<!-- table: (\S+) -->\n)(?:\|.*\n)*"
    for page in DOCS / "performance.md", DOCS.parent / "README.md":
        page.write_text(re.sub(pattern, lambda m: m[1] + tables[m[2]], page.read_text()))
    (DOCS / "performance.svg").write_text(chart(measured))
