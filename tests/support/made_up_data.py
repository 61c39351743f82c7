"""A folder with a tiny, made-up stand-in for each public file that the experiments read."""

import gzip
import io
import re
import tarfile

import numpy as np

from support import EXAMPLES

TOPICS = {"corn": "maize harvest", "oil": "barrel crude", "ship": "port tanker"}


def example(name):
    return (EXAMPLES / name).read_text()


def head(name, n_lines):
    return "".join(example(name).splitlines(keepends=True)[:n_lines])


def archive(files):
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w:gz") as tar:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text.encode())
            tar.addfile(member, io.BytesIO(text.encode()))
    return content.getvalue()


def stories():
    """Yield 40 training and 20 test stories: the side, the topics and the text."""
    rng = np.random.default_rng(0)
    filler = "the a said today price rose fell".split()  # noqa: SIM905
    for number in range(60):
        topics = [topic for topic in TOPICS if rng.random() < 0.4]
        words = [*rng.choice(filler, 4), *(rng.choice(TOPICS[topic].split()) for topic in topics)]
        yield "TRAIN" if number < 40 else "TEST", topics, " ".join(words)


def write_data(folder):
    rng = np.random.default_rng(0)
    sgml = "".join(
        f'<REUTERS TOPICS="YES" LEWISSPLIT="{side}"><TOPICS>'
        + "".join(f"<D>{topic}</D>" for topic in topics)
        + f"</TOPICS><TEXT><BODY>{text}</BODY></TEXT></REUTERS>\n"
        for side, topics, text in stories()
    )
    parts = ("train", "test")
    trees = {part: head(f"sentences/{part}.mrg", 8) for part in parts}
    # Few documents, since the LP search is slow.
    texts = re.findall(r"#begin.*?#end document\n", example("stories/train.conll"), re.DOTALL)
    lists = {"splits/0/train.ids": "0.tsv\n1.tsv\n", "splits/0/test.ids": "2.tsv\n"}
    files = {
        "reuters21578/reuters21578.tar.gz": archive({"reut2-000.sgm": sgml}),
        "craft/craft-treebank.tar.gz": archive({f"penn/{p}/1.tree": trees[p] for p in parts}),
        "ptb-sample/wsj-sample-mrg.tar.gz": archive(
            {"combined/wsj_0159.mrg": trees["train"], "combined/wsj_0160.mrg": trees["test"]}
        ),
        "litbank-coref/litbank-conll.tar.gz": archive(
            {f"conll/{k}.conll": text for k, text in enumerate(texts)}
        ),
        "litbank-coref/tenfold-splits.tar.gz": archive(lists),
    }
    for part, spanish in zip(parts, ("train", "testb"), strict=True):
        tagged = "\n\n".join(example(f"recipes/{part}.conll").split("\n\n")[:4]) + "\n"
        words = [(k % 3 + 1, k % 3) for k in range(12)]
        rows = np.column_stack([rng.integers(0, 2, (8, 6))] * 2)
        files |= {
            f"conll2000/{part}.txt.gz": gzip.compress(tagged.encode()),
            f"conll2002-es/esp.{spanish}": tagged,
            f"ud-english-ewt/en_ewt-ud-{part}.conllu": "".join(
                f"{k}\tw{w}\t_\tT{w}\t_\t_\t0\t_\t_\t_\n" + "\n" * (k == 3) for k, w in words
            ),
            f"ocr-letters/{part}_struct.txt": "".join(
                f"{k % 3 + 1} qid:{k // 4 + 1} {k % 3 + 1}:1\n" for k in range(12)
            ),
            f"mq2008/{part}.txt": head(f"search/{part}.dat", 20),
            f"multilabel/yeast_{part}.svm": head("weather/test.dat", 20),
            f"multilabel/scene-{part}.arff": "@data\n"
            + "".join(",".join(map(str, row)) + "\n" for row in rows),
            f"tasks/align-balifam.{part}.fasta": head("peptides/test.fasta", 12),
        }
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
