"""The templates of each stage, for any language. `templates.py` has their notation.

Those of arcs follow McDonald et al. (2005), and those of the second order Carreras (2007) and
Bohnet (2010). Function words count as tags in `lex`, since in Universal Dependencies they are
leaves, and say what the phrase above them is.
"""

# XPOS and FEATS, given UPOS.
DETAILS = """
d.tag
d.word|d.shape|d.prefix1|d.prefix2|d.prefix4|d.suffix1|d.suffix2|d.suffix3|d.suffix4
d.cluster|d.subcluster
d-3.word|d-2.word|d-1.word|d+1.word|d+2.word
d-2.suffix2|d-1.suffix2|d+1.suffix2|d+2.suffix2|d-1.suffix3|d+1.suffix3
d.word d-1.word|d+1.word|d-1.tag|d+1.tag|d-2.tag
d.suffix2 d-1.word|d-1.suffix2|d+1.suffix2|d-1.tag|d+1.tag
d-1.tag d-2.tag|d+1.tag|d-2.word
d+1.tag d+2.tag
d-3.tag d-2.tag d-1.tag
"""

# The pruner's arcs, all n² of them.
HEADS = """
h.tag d.tag distance
h.fine d.fine side|distance
h.lex d.lex side
h.lemma d.tag side
h.tag d.lemma side
h.lemma d.lemma side
h.fine d.word distance
h.suffix3 d.tag side
h.tag d.suffix3 side
h.morph d.fine side
h.tag d.tag agreement side
h.tag d.lex verbs punctuation side
h.fine d.tag like-head like-dependent side
h.tag d.tag conjunctions punctuation side
h.tag h+1.tag|h-1.tag d-1.tag|d+1.tag d.tag side
h.tag d.tag h-1.lex|h+1.lex|d-1.lex|d+1.lex side
h.tag d.tag h-2.lex|d-2.lex side
h.tag d.tag d+1.tag d+2.tag distance
h.tag d.tag d-1.tag d-2.tag distance
h.fine d.tag h-1.tag h+1.tag side
h.shape d.shape distance
h.tag between d.tag side
h.cluster d.cluster side
"""

# The pruner's relations, given an arc.
RELATIONS = """
h.tag d.tag distance
h.fine d.fine side
d.word|d.lemma|d.morph|d.suffix3|d.lex h.tag side
h.lemma|h.morph|h.suffix3 d.tag side
h.lemma d.lemma|d.fine
d.shape h.shape side
d.tag h.tag d-1.lex|d+1.lex|h-1.lex|h+1.lex side
d.tag h.tag d-2.lex|d-3.lex|d+2.lex side
d.fine d-1.tag d+1.tag side
d.tag d-1.tag d-2.tag side
h.tag d.tag verbs punctuation conjunctions side
h.tag d.tag agreement like-dependent side
d.tag between side
d.feature side
d.suffix2 h.fine
d.cluster|d.subcluster h.tag side
"""

ARC = """
h.tag d.tag distance
h.fine d.fine side|distance
h.tag d.tag d.guessed side
h.lex d.lex distance
h.word|h.lemma d.tag side
h.tag d.word|d.lemma side
h.lemma d.lemma side
h.word d.word distance
h.lemma d.lex distance
h.fine d.lemma distance
h.morph d.fine side
h.fine d.morph side
h.morph d.morph side
h.suffix3 d.fine side
h.fine d.suffix3 side
h.suffix2 d.suffix2 side
h.prefix4 d.fine side
h.fine d.prefix4|d.feature side
h.shape d.shape distance
h.tag d.tag agreement distance
h.tag d.lex verbs punctuation side
h.fine d.fine verbs side
h.fine d.fine like-head like-dependent side
h.tag d.tag conjunctions punctuation like-head side
h.tag h+1.tag|h-1.tag d-1.tag|d+1.tag d.tag side
h.fine d.fine h-1.fine|h+1.fine|d-1.fine|d+1.fine side
h.tag d.tag h-1.word|h+1.word|d-1.word|d+1.word side
h.tag d.lex h-1.tag|h+1.tag|d-1.tag|d+1.tag distance
h.tag d.tag h-2.lex|d-2.lex|h+2.lex|d+2.lex side
h.tag d.tag d+1.tag d+2.tag side
h.tag d.tag d-1.tag d-2.tag side
h.tag d.tag h+1.tag h+2.tag side
h.tag d.tag h-1.tag h-2.tag side
h.tag d.tag h-1.lex d-1.lex side
h.lemma d.tag d-1.lex|d+1.lex side
h.tag between d.tag side
h.cluster|h.subcluster d.tag|d.cluster side
h.tag|h.lemma d.cluster|d.subcluster side
h.subcluster d.lemma|d.subcluster side

relation distance
relation h.tag d.tag side|distance
relation h.fine d.fine side
relation d.tag d.guessed
relation d.word|d.lemma|d.morph|d.suffix3|d.suffix2|d.prefix1|d.shape side
relation h.word|h.lemma|h.morph|h.suffix3|h.shape side
relation h.lemma d.lemma|d.fine
relation h.fine d.lemma side
relation d.tag d-1.lex|d+1.lex|d-2.lex side
relation h.tag h-1.lex|h+1.lex side
relation d.word d-1.tag|d+1.tag
relation d.tag d-1.tag d+1.tag side
relation h.tag h-1.tag h+1.tag side
relation verbs punctuation conjunctions side
relation agreement side
relation d.feature|h.feature side
relation d.prefix4
relation d.fine h.morph
relation d.cluster|d.subcluster|h.cluster|h.subcluster side
relation h.cluster d.cluster
"""

OUTERMOST = """
h.fine d.lex side
h.tag d.tag d-1.lex|d+1.lex side

relation h.fine|h.lemma|d.lex side
"""

# Distances, and what lies between, are from the sibling.
SIBLING = """
h.tag o.tag d.tag side|distance
h.fine o.fine d.fine side
o.fine d.fine distance
o.lex d.lex h.tag side
o.lemma d.tag side
o.tag d.lemma side
o.lemma d.lemma side
h.lemma o.tag d.tag side
h.tag o.tag d.tag o+1.tag|o-1.tag|d-1.tag|d+1.tag side
o.tag d.tag punctuation conjunctions side
o.cluster d.cluster side

relation other-relation side|distance
relation other-relation h.fine|h.lemma|o.lex|d.lex side
"""

GRANDPARENT = """
o.tag h.tag d.tag place
o.fine h.fine d.fine place
o.tag h.tag d.word place
o.fine h.fine d.lex place
o.lemma h.tag d.lex|d.tag place
o.tag h.lemma d.lex place
o.lemma h.lemma d.lex
o.tag h.tag d.tag o-1.tag|o+1.tag|d-1.tag|d+1.tag place
o.cluster|o.subcluster d.lex place
o.cluster h.cluster d.lex

relation other-relation place
relation other-relation h.fine|o.tag|d.fine place
other-relation d.word side
other-relation d.lex o.lemma|h.fine
"""

# In the order that `Forest` takes them: of each kind, those with no relation and then the rest.
PARTS = [half for kind in (ARC, OUTERMOST, SIBLING, GRANDPARENT) for half in kind.split("\n\n")]
