"""A certificate's bounds, around the optimum of one exact solve."""

import pytest

from conformance.cases import Pairing, each_pairing
from conformance.objectives import certified_objective
from support.reference import RULES


@each_pairing
def test_the_bounds_hold_the_optimum(problem, learner):
    pairing = Pairing(problem, learner)
    gaps = 0.3, pairing.tight_gap
    for rule in RULES if hasattr(pairing.sample, "outputs") else RULES[:1]:
        options = {"rescaling": "slack"} if rule[0] else {}
        options |= {"squared_slacks": True} if rule[1] else {}
        if options and not pairing.learn(**options):
            continue
        loose, tight = (pairing.train(gap=gap, **options) for gap in gaps)
        optimum = certified_objective(pairing.sample, tight, *rule).optimum()
        for model, gap in zip((loose, tight), gaps, strict=True):
            certificate, own = model.certificate, optimum
            if certificate.kind == "local":  # each model has latent outputs of its own
                own = certified_objective(pairing.sample, model, *rule).optimum()
            assert certificate.converged
            assert certificate.dual <= own * (1 + 1e-7)
            assert certificate.primal >= own * (1 - 1e-7)
            assert certificate.primal - certificate.dual <= 1.001 * gap * certificate.primal
        assert tight.certificate.primal == pytest.approx(optimum, rel=10 * pairing.tight_gap)
