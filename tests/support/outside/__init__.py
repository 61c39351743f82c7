"""What another package might bring."""

from pathlib import Path

GRADES = Path(__file__).with_name("grades.py")
# The lines of a grade are together, so that no shard has all the words or grades.
REVIEWS = "".join(
    f"{grade} {word} film{k % 7} seen{k % 3}\n"
    for grade, word in enumerate(["awful", "dull", "fine", "superb"])
    for k in range(15)
)
