from itertools import product

SENTENCES = ["dogs/N bark/V", "the/D bark/N falls/V", "the/D run/N", "run/V"]
TOKENS = [[token.split("/") for token in sentence.split()] for sentence in SENTENCES]
examples = [([word for word, _ in each], [tag for _, tag in each]) for each in TOKENS]
text = "".join("".join(f"{word} {tag}\n" for word, tag in each) + "\n" for each in TOKENS)
disguised = text.translate(str.maketrans("DNV", "NVD"))


def outputs(problem, x):
    return map(list, product("DNV", repeat=len(x)))


def answers(predictions):
    return [line.split()[-1:] for line in predictions.splitlines()]
