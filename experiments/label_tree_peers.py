"""Train omikuji or napkinXC with its defaults, and print its time and precision at 1 as JSON.

    python -m experiments.label_tree_peers PEER TRAIN TEST MODEL

The files have the Extreme Classification header. The time is that of reading, training and saving.
"""

import json
import sys
import time
from pathlib import Path


def examples(path: str) -> list[tuple[set[int], list[tuple[int, float]]]]:
    rows = [line.partition(" ") for line in Path(path).read_text().splitlines()[1:]]
    return [
        (
            {int(label) for label in labels.split(",") if label},
            [(int(id_), float(value)) for id_, value in (x.split(":") for x in rest.split())],
        )
        for labels, _, rest in rows
    ]


def main(peer: str, train: str, test: str, model: str) -> None:
    truths, inputs = zip(*examples(test), strict=True)
    if peer == "omikuji":
        import omikuji

        started = time.perf_counter()
        (trees := omikuji.Model.train_on_data(train)).save(model)
        seconds = time.perf_counter() - started
        best = [trees.predict(x, top_k=1)[0][0] for x in inputs]
    else:
        from napkinxc.models import PLT

        started = time.perf_counter()
        (tree := PLT(model)).fit_on_file(train)
        seconds = time.perf_counter() - started
        best = [labels[0] for labels in tree.predict_for_file(test, top_k=1)]
    hits = sum(label in truth for label, truth in zip(best, truths, strict=True))
    print(json.dumps({"seconds": seconds, "precision_at_1": hits / len(best)}))


if __name__ == "__main__":
    main(*sys.argv[1:])
