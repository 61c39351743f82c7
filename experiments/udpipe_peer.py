"""UDPipe's parser with its defaults, on given tags. Prints the seconds of the call alone.

python -m experiments.udpipe_peer learn TRAIN MODEL
python -m experiments.udpipe_peer classify TEST MODEL PREDICTIONS
"""

import sys
import time
from pathlib import Path

from ufal import udpipe


def learn(train: Path, model: Path) -> float:
    """Make one pass, of the ten that it makes by default."""
    reader, sentences = udpipe.InputFormat.newConlluInputFormat(), udpipe.Sentences()
    reader.setText(train.read_text("utf-8"))
    while reader.nextSentence(sentence := udpipe.Sentence()):
        sentences.push_back(sentence)
    started, stages = time.perf_counter(), ("none", "none", "iterations=1")
    trained = udpipe.Trainer.train("morphodita_parsito", sentences, udpipe.Sentences(), *stages)
    model.write_bytes(trained)
    return time.perf_counter() - started


def classify(test: Path, model: Path, predictions: Path) -> float:
    loaded, steps = udpipe.Model.load(str(model)), (udpipe.Pipeline.NONE, udpipe.Pipeline.DEFAULT)
    pipeline, started = udpipe.Pipeline(loaded, "conllu", *steps, "conllu"), time.perf_counter()
    predictions.write_text(pipeline.process(test.read_text("utf-8")), "utf-8")
    return time.perf_counter() - started


if __name__ == "__main__":
    paths = list(map(Path, sys.argv[2:]))
    print(learn(*paths) if sys.argv[1] == "learn" else classify(*paths))
