"""svmstruct convert"""

import click

from svmstruct_py.cli.command import Command
from svmstruct_py.cli.reporting import exit_statuses
from svmstruct_py.console import messages
from svmstruct_py.problems.text_models.linear import PROBLEMS


@click.command(cls=Command, short_help="Convert between our models and other programs' text.")
@click.argument("model_path", metavar="MODEL")
@click.argument("output")
@click.option(
    "--to",
    type=click.Choice(["svmstruct", "text", "V6.02", "V6.20", "ncbi"], case_sensitive=False),
    help="Default: text for a model of ours, and svmstruct for a text model.",
)
@click.option(
    "--problem",
    type=click.Choice(PROBLEMS["light"]),
    help="What a model in SVM-light's layout is for. Default: binary.",
)
@click.pass_context
def convert(
    context: click.Context, model_path: str, output: str, to: str | None, problem: str | None
) -> None:
    """Write MODEL to OUTPUT in another format.

    The text is that of SVM-multiclass, SVM-hmm or SVM-light, whichever fits. The original
    svm_classify V6.02 reads only V6.02; svm_perf_classify and svm_rank_classify only V6.20.
    For align it is ncbi: a substitution matrix, whose gap scores are printed too.

    \b
      svmstruct convert svm_model model
      svmstruct convert --to V6.20 model svm_struct_model
      svmstruct convert --to ncbi model matrix
    """
    from svmstruct_py.cli import converting

    with exit_statuses(context), messages(quiet=False):
        converting.convert(model_path, output, to, problem)
