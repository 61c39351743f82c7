from conformance.samples import files, vectors

X, Y = abs(vectors(8)), [1, -1, -1, 1, 1, -1, 1, -1]
likelihood_scale = 1 / 100  # the hook psi is on the scale of the SVM's loss
examples = list(zip(X, Y, strict=True))
text, disguised = files(Y, X)


def outputs(problem, x):
    return [-1, 1]
