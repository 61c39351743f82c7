"""Results that rounding or an indefinite kernel would spoil are not given in silence."""


def test_rbf_refuses_features_far_from_zero(cli, write):
    def lines(offset):
        return "".join(f"{sign} 1:{offset + sign}\n" for sign in (-1, 1) * 3)

    cli("learn", "--kernel", "rbf", "--gamma", 1, write("near", lines(10**5)), "model")
    assert [line[0] for line in cli("classify", "near", "model").stdout.splitlines()] == [*"-1"] * 3
    far = write("far", lines(10**9))
    assert (
        "rounding" in cli("learn", "--kernel", "rbf", "--gamma", 1, far, "model", status=1).stderr
    )


def test_a_negative_norm_gets_a_warning(cli, write):
    flags = "--kernel polynomial --degree 1 --coef0 -9 --gamma 0.1 --bias none -c 1"
    result = cli("learn", *flags.split(), write("train", "1 1:1\n1 1:2\n-1 1:-1\n"), "model")
    assert "far from an inner product" in result.stderr
