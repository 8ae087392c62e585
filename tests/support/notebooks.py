"""Jupyter notebooks as Jupyter saves them."""

import json


def notebook(*sources, plot="iVBOR", indent=1):
    output = {"data": {"image/png": plot, "text/plain": ["printed output"]}, "output_type": "display_data"}
    cells = [{"cell_type": "code", "outputs": [output], "source": each.splitlines(keepends=True)} for each in sources]
    return json.dumps({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 5}, indent=indent) + "\n"


def line_of(text, words):
    return text[: text.index(words)].count("\n") + 1
