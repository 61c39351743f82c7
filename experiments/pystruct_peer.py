"""Train pystruct, and print its time, bounds and test accuracy as JSON.

It needs Python 3.7 or earlier, so this script imports nothing of ours.

    python pystruct_peer.py {TRAIN,TEST}.{nodes,edges} C symmetric|directed MOST_SECONDS
"""

from __future__ import annotations

import json
import sys
import time
from collections import defaultdict
from typing import Any

import numpy as np


def dense(rows: list[list[str]], width: int) -> Any:
    matrix = np.zeros((len(rows), width))
    for row, fields in zip(matrix, rows):  # noqa: B905
        for field in fields:
            id_, value = field.split(":")
            row[int(id_) - 1] = float(value)
    return matrix


def by_graph(path: str, place: int) -> dict[str, list[list[str]]]:
    """Return each qid's lines, without it."""
    graphs = defaultdict(list)
    with open(path) as file:
        for fields in map(str.split, file):
            graphs[fields.pop(place)].append(fields)
    return graphs


def highest_id(files: list[dict[str, list[list[str]]]]) -> int:
    lasts = (row[-1] for file in files for rows in file.values() for row in rows)
    return max((int(last.split(":")[0]) for last in lasts if ":" in last), default=0)


def main(*arguments: str) -> None:
    from pystruct.learners import OneSlackSSVM
    from pystruct.models import EdgeFeatureGraphCRF, GraphCRF

    *paths, c, direction, seconds = arguments
    nodes, edges = [by_graph(x, 1) for x in paths[::2]], [by_graph(x, 0) for x in paths[1::2]]
    width, edge_width = highest_id(nodes), highest_id(edges)

    def examples(part: int) -> tuple[list[Any], list[Any]]:
        inputs, outputs = [], []
        for qid, rows in nodes[part].items():
            own = edges[part][qid]
            ends = np.array([row[:2] for row in own], int).reshape(-1, 2) - 1
            x = dense([row[1:] for row in rows], width), ends
            inputs.append((*x, dense([row[2:] for row in own], edge_width)) if edge_width else x)
            outputs.append(np.array([int(row[0]) - 1 for row in rows]))
        return inputs, outputs

    symmetric = list(range(edge_width)) * (direction == "symmetric")
    model = (
        EdgeFeatureGraphCRF(inference_method="ad3", symmetric_edge_features=symmetric)
        if edge_width
        else GraphCRF(inference_method="ad3", directed=direction == "directed")
    )

    def watch(*_: object, **__: object) -> None:
        if time.process_time() - started > float(seconds):
            learner.logger = None
            raise KeyboardInterrupt  # which `fit` takes for a request to finish

    learner = OneSlackSSVM(model, C=float(c), tol=0.1, inference_cache=50, logger=watch)
    train, started = examples(0), time.process_time()
    learner.fit(*train)
    took, (inputs, outputs) = time.process_time() - started, examples(1)
    found = {
        "seconds": took,
        "primal": learner.primal_objective_curve_[-1],
        "dual": max(learner.objective_curve_),
        "accuracy": np.mean(np.concatenate(learner.predict(inputs)) == np.concatenate(outputs)),
    }
    print(json.dumps(found))


if __name__ == "__main__":
    main(*sys.argv[1:])
