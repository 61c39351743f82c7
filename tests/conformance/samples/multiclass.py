from conformance.samples import files, vectors

X, Y = abs(vectors(9)), list("abcabccab")  # naive Bayes counts the values
examples = list(zip(X, Y, strict=True))
text, disguised = files(Y, X)


def outputs(problem, x):
    return "abc"
