from support.alignments import all_alignments, plain

ROWS = [("ACD", "A-D"), ("CA-", "CAD"), ("DCA", "DDA"), ("-AC", "CA-")]
examples = [(plain(rows), rows) for rows in ROWS]
text, disguised = (
    "".join(f">a{k}\n{a}\n>b{k}\n{b}\n" for k, (a, b) in enumerate(alignments))
    for alignments in (ROWS, [(a + "-" * len(b), "-" * len(a) + b) for a, b in map(plain, ROWS)])
)


def outputs(problem, x):
    return all_alignments(*x)
