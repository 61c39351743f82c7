"""The templates that words and spans get by default. The first input column is the word."""

WORD = """\
Ubias
Uword:%x[0,0]
Ulower-2:%lower[-2,0]
Ulower-1:%lower[-1,0]
Ulower:%lower[0,0]
Ulower+1:%lower[1,0]
Ulower+2:%lower[2,0]
Upair-1:%lower[-1,0]/%lower[0,0]
Upair+1:%lower[0,0]/%lower[1,0]
Ushape-2:%shape[-2,0]
Ushape-1:%shape[-1,0]
Ushape:%shape[0,0]
Ushape+1:%shape[1,0]
Ushape+2:%shape[2,0]
Ushapes-1:%shape[-1,0]/%shape[0,0]
Ushapes+1:%shape[0,0]/%shape[1,0]
Uprefix1:%prefix1[0,0]
Uprefix2:%prefix2[0,0]
Uprefix3:%prefix3[0,0]
Uprefix4:%prefix4[0,0]
Uprefix5:%prefix5[0,0]
Usuffix1:%suffix1[0,0]
Usuffix2:%suffix2[0,0]
Usuffix3:%suffix3[0,0]
Usuffix4:%suffix4[0,0]
Usuffix5:%suffix5[0,0]
B
"""

EXTRA_COLUMN = """\
U{c}-2:%x[-2,{c}]
U{c}-1:%x[-1,{c}]
U{c}:%x[0,{c}]
U{c}+1:%x[1,{c}]
U{c}+2:%x[2,{c}]
U{c}pair-2:%x[-2,{c}]/%x[-1,{c}]
U{c}pair-1:%x[-1,{c}]/%x[0,{c}]
U{c}pair+1:%x[0,{c}]/%x[1,{c}]
U{c}pair+2:%x[1,{c}]/%x[2,{c}]
U{c}triple-1:%x[-2,{c}]/%x[-1,{c}]/%x[0,{c}]
U{c}triple:%x[-1,{c}]/%x[0,{c}]/%x[1,{c}]
U{c}triple+1:%x[0,{c}]/%x[1,{c}]/%x[2,{c}]
"""


def builtin_templates(n_columns: int) -> list[str]:
    extra = "".join(EXTRA_COLUMN.format(c=column) for column in range(1, n_columns))
    return (WORD + extra).splitlines()


def hmm_templates(n_columns: int) -> list[str]:
    """The word, its kind, and each other column."""
    extra = [f"U{column}:%x[0,{column}]" for column in range(1, n_columns)]
    return ["Uword:%x[0,0]", "Ukind:%shape[0,0]/%suffix2[0,0]", *extra, "B"]


# Column 0 is the word, and 1 its tag.
SPANS = """\
Ufirst:%lower[first,0]
Ubefore:%lower[first-1,0]
Ufirst-tag:%x[first,1]
Ubefore-tag:%x[first-1,1]
Ustart-tags:%x[first-1,1]/%x[first,1]
Ufirst-tags:%x[first,1]/%x[first+1,1]
Ubefore-tags:%x[first-2,1]/%x[first-1,1]/%x[first,1]
Ulast:%lower[last,0]
Uafter:%lower[last+1,0]
Ulast-tag:%x[last,1]
Uafter-tag:%x[last+1,1]
Uend-tags:%x[last,1]/%x[last+1,1]
Ulast-tags:%x[last-1,1]/%x[last,1]
Uafter-tags:%x[last,1]/%x[last+1,1]/%x[last+2,1]
Uright:%lower[split,0]
Uleft:%lower[split-1,0]
Usplit-tags:%x[split-1,1]/%x[split,1]
Ubefore-word:%lower[first-1,0]/%x[first,1]
Ufirst-word:%x[first-1,1]/%lower[first,0]
Uafter-word:%x[last,1]/%lower[last+1,0]
Uright-word:%x[split-1,1]/%lower[split,0]
Usplit-words:%lower[split-1,0]/%lower[split,0]
Usplit-next:%x[split-1,1]/%x[split,1]/%x[split+1,1]
Ulast-suffix:%suffix3[last,0]
Ufirst-shape:%shape[first,0]
Ulast-shape:%shape[last,0]
Ulength:%length
Uinner-tags:%x[first,1]/%x[last,1]
Uouter-tags:%x[first-1,1]/%x[last+1,1]
Ufirst-after:%x[first,1]/%x[last+1,1]
Ubefore-last:%x[first-1,1]/%x[last,1]
Bfirst:%lower[first,0]
Bbefore:%lower[first-1,0]
Bfirst-tag:%x[first,1]
Bbefore-tag:%x[first-1,1]
Blast:%lower[last,0]
Bafter:%lower[last+1,0]
Blast-tag:%x[last,1]
Bafter-tag:%x[last+1,1]
Bright:%lower[split,0]
Bleft:%lower[split-1,0]
Bright-tag:%x[split,1]
Bleft-tag:%x[split-1,1]
Blength:%length
"""
