"""svmstruct featurize"""

from typing import Any

import click

from svmstruct_py.cli.command import Command, shared_options
from svmstruct_py.cli.reporting import exit_statuses
from svmstruct_py.console import messages


@click.command(
    cls=Command, params=shared_options(), short_help="Write tagged words as SVM-hmm features."
)
@click.argument("train")
@click.argument("output")
@click.argument("more", nargs=-1, metavar="[TEST OUTPUT]...")
@click.option("--names", metavar="FILE", help="Write what each label's and feature's number means.")
@click.option(
    "--template", metavar="FILE", help="CRF++ templates, in place of the built-in features."
)
@click.option(
    "--min-count", metavar="N", help="Leave out features seen fewer times in TRAIN. Default: 1."
)
@click.option("--label-column", help="By name or from 0. Default: from the content.")
@click.option("--input-columns", help="With commas, the word first. Default: from the content.")
@click.option(
    "--format",
    type=click.Choice(["conll", "conllu", "tagged", "taglines", "jsonl"]),
    help="If it is misjudged.",
)
@click.option("--annotation", type=click.Choice(["full"]), help="Take _ and A|B as tags.")
@click.pass_context
def featurize(
    context: click.Context,
    /,
    train: str,
    output: str,
    more: tuple[str, ...],
    names: str | None,
    encoding: str | None,
    quiet: bool,
    **settings: Any,
) -> None:
    """Write the words of TRAIN, a file of tagged words, to OUTPUT as SVM-hmm's features.

    TRAIN decides the numbers of the features and labels, and each TEST gets the same ones.

    \b
      svmstruct featurize train.conll train.dat test.conll test.dat --names names.tsv
      svmstruct featurize --template features.template --min-count 2 train.conll train.dat
    """
    from svmstruct_py.problems.sequence import featurizing

    if len(more) % 2:
        raise click.UsageError(f"each TEST needs an OUTPUT after it, and {more[-1]} has none.")
    with exit_statuses(context), messages(quiet):
        inputs, outputs = [train, *more[::2]], [output, *more[1::2]]
        featurizing.featurize(inputs, outputs, names, encoding, settings)
