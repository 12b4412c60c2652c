"""Seeded random models, with ONNX Runtime's answers.

A recipe is a function that adds an operator, or a usual group of them, to a Graph, with operands
and attributes drawn at random. Each module lists its recipes, with their weights, in RECIPES.
"""

import random

from . import control, elementwise, idioms, layers, movement, quantized, sequences, sizes, windows
from .case import Case
from .graph import Graph

FAMILIES = [elementwise, movement, windows, layers, quantized, control, idioms, sequences, sizes]
OPSETS = range(7, 26)  # those that ONNX Runtime has

# How much each family counts in a kind of model.
THEMES = [
    {elementwise: 1, movement: 1, windows: 0.5, layers: 0.7, quantized: 0.2, control: 3},
    {elementwise: 1, movement: 2, layers: 0.2, idioms: 0.5},
    {elementwise: 0.3, movement: 0.3, windows: 3, layers: 0.2, idioms: 1},
    {elementwise: 0.5, movement: 0.7, layers: 2, control: 1, idioms: 0.5},
    {elementwise: 0.03, movement: 0.08, windows: 0.05, quantized: 1},
    {elementwise: 0.2, movement: 0.3, layers: 0.1, idioms: 2},
    {elementwise: 0.3, movement: 0.5, control: 1, sequences: 6, sizes: 12},
]


def single_case(recipe, seed):
    """The recipe alone, at any opset and type; or None."""
    draw = random.Random(seed)
    g = Graph(seed, draw.choice(OPSETS), varies=draw.choice([0, 0, 0.5]), exotic=0.4)
    return Case(g.steps, g.opset) if g.attempt(recipe) else None


def random_case(seed):
    draw = random.Random(seed)
    opset = draw.choice([*OPSETS[4:], 13, 17, 18, 21, 23])
    g = Graph(seed, opset, varies=draw.choice([0, 0, 0.3, 0.7]), exotic=draw.choice([0, 0, 0.5]))
    g.has_empties = draw.random() < 0.15
    theme = draw.choice(THEMES)
    recipes = {r: w * share for family, share in theme.items() for r, w in family.RECIPES.items()}
    while not g.steps:
        control.grow(g, recipes, draw.randint(2, 12))
    shown = frozenset(y for step in g.steps for y in step.results if draw.random() < 0.05)
    return Case(g.steps, opset, shown)
