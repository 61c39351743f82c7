"""The English words that the features of mentions know. Models depend on these lists."""


def _by_word(groups: dict[str, str]) -> dict[str, str]:
    return {word: name for name, words in groups.items() for word in words.split()}


PRONOUNS = _by_word(
    {
        "i": "i me my mine myself",
        "we": "we us our ours ourselves",
        "you": "you your yours yourself yourselves thou thee thy thine thyself ye",
        "he": "he him his himself",
        "she": "she her hers herself",
        "it": "it its itself",
        "they": "they them their theirs themselves 'em",
        "this": "this that these those",
        "there": "here there",
        "who": "who whom whose which",
    }
)
DETERMINERS = _by_word(
    {
        "definite": "the",
        "demonstrative": "this that these those",
        "indefinite": "a an some another one other many several",
        "quantified": "no any every each all nobody anybody everybody anyone everyone",
        "possessed": "my our your thy his her its their",
    }
)
TITLES = _by_word(
    {
        "he": "mr mister sir lord master captain colonel major general monsieur king prince duke "
        "uncle father brother",
        "she": "mrs ms miss lady madam madame mademoiselle mistress queen princess duchess aunt "
        "mother sister",
    }
)
# The pronoun that a noun takes.
NOUNS = TITLES | _by_word(
    {
        "he": "man boy gentleman husband son fellow lad papa dad nephew grandfather chap",
        "she": "woman girl wife daughter maid mamma mama mom niece grandmother widow",
        "they": "men women people children gentlemen folk family",
    }
)
# A noun phrase's head comes before these.
AFTER_HEAD = frozenset(
    {",", "(", "--", "—", ";", ":"}.union(
        _by_word(
            {
                "preposition": "of in on at with from to for by about under over near without "
                "between among into like as",
                "relative": "who whom whose which that where when",
            }
        )
    )
)
CONJUNCTIONS = frozenset({"and", "or"})
OPENING_QUOTES = frozenset({"“", "``", "«", "‘"})
CLOSING_QUOTES = frozenset({"”", "''", "»"})
SENTENCE_ENDS = frozenset({".", "!", "?"})
