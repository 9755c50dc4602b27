from math import erf
from pathlib import Path

import numpy as np
import pytest
import ringlet
from ringlet import particles

pytestmark = pytest.mark.usefixtures("opencl")


def test_a_formula_is_a_graph_that_moves():
    wave = particles.curve(formula="sin(2*x - t) / (x > 0)", range=(-1, 3), count=9, dt=0.25)
    wave.run(3, output="wave.h5")
    x, y = particles.curve("wave.h5").particles.gather("position").T
    assert x.tolist() == np.linspace(-1, 3, 9).tolist()
    assert np.allclose(y[3:], np.sin(2 * x[3:] - 0.75), atol=1e-6)
    assert not np.isfinite(y[:3]).any()
    assert np.allclose(wave.box, [[0, -1], [3, 1]], atol=0.25)


def test_formulas_mean_what_they_do_in_mathematics():
    formulas = (
        "-x^2 + 2^-x - 2**3**.5 + 1/2*x - 1 - 3e-1/x/4 + (-x)^3 + (-x)^4 - -pi*e,"
        "sin(x)+cos(x)*tan(x)-asin(x)*acos(x)+atan(x)*sinh(x)-cosh(x)/tanh(x)+exp(x)*log(x)-log10(x),"
        "sqrt(x)*erf(x) + floor(5*x)*sign(-x) + abs(-x)*atan2(x, 2) + hypot(x, 1)*pow(x, 1.5)"
        " + fmod(x, 0.3)*min(x, 0.4) - max(x, 0.5)*(x <= 0.5) + (2*x >= 1 + 0.2)"
    )
    line = particles.curve(formula=formulas, range=(0.13, 0.93), count=7, dtype=np.float64)
    x = np.linspace(0.13, 0.93, 7)
    expected = [
        -(x**2) + 2**-x - 2**3**0.5 + x / 2 - 1 - 0.075 / x - x**3 + x**4 + np.pi * np.e,
        2 * np.sin(x)
        - np.arcsin(x) * np.arccos(x)
        + np.arctan(x) * np.sinh(x)
        - np.cosh(x) / np.tanh(x)
        + np.exp(x) * np.log(x)
        - np.log10(x),
        x**0.5 * [*map(erf, x)]
        - np.floor(5 * x)
        + x * np.arctan(x / 2)
        + np.hypot(x, 1) * x**1.5
        + x % 0.3 * np.minimum(x, 0.4)
        - 0.5 * (x <= 0.5)
        + (x >= 0.6),
    ]
    assert np.allclose(line.particles.gather("position").T, expected, rtol=1e-12)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("sin(x", r"needs '\)' at its end"),
        ("2x", "an operator or a comma at 'x'"),
        ("x + y", r"a number, x, t, pi, e or a function \(sin .* at 'y'"),
        ("x; position[0] = 1", "at '; position"),
        ("x /* */", r"at '\* \*/'"),
        ("atan2(x)", "needs ','"),
        ("1e999", "a finite number"),
        ("(" * 500 + "x" + ")" * 500, "less nesting"),
        ("x, x, x, x", "4 parts"),
        ("sqrt(-1 - x)", "no finite value"),
    ],
    ids=lambda text: text[:12],
)
def test_a_wrong_formula_is_named_with_its_place(formula, message):
    with pytest.raises(ringlet.ArgumentError, match=message):
        particles.curve(formula=formula)


TIMES, VALUES = 1e9 + np.array([0, 1, 2.5, 3, 4]), [5.5, -6, 7, 8, 9]


def test_a_signal_scrolls_past_and_starts_over():
    scope = particles.curve(signal=np.c_[TIMES, VALUES], samples=3)
    assert scope.particles.gather("position").tolist() == [[0, 5.5], [1, -6], [2.5, 7]]
    scope.run(2, output="scope.h5")
    scope = particles.curve("scope.h5")
    scope.run(1)
    assert scope.particles.gather("position").tolist() == [[0, 8], [1, 9], [2, 5.5]]


def test_every_kind_of_file_gives_the_same_signal():
    pairs = np.c_[TIMES, VALUES]
    np.savetxt("a.txt", pairs)
    np.savetxt("b.csv", pairs, delimiter=",", header="time (s),volts", comments="")
    np.savetxt("c.csv", pairs, delimiter=",")
    np.save("d.npy", pairs)
    np.savetxt("e.dat", np.c_[TIMES, TIMES, VALUES], header="t other volts")
    np.savetxt("f.txt", VALUES, header="Voltage (V)", comments="")
    np.save("g.npy", VALUES)
    for name in ["a.txt", "b.csv", "c.csv", "d.npy", "e.dat", "f.txt", "g.npy"]:
        x, y = (
            particles.curve(name, column="volts" if name == "e.dat" else None)
            .particles.gather("position")
            .T
        )
        assert y.tolist() == VALUES, name
        assert x.tolist() == [0, 1, 2 if name > "f" else 2.5, 3, 4], name


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("t,v\n0,1\n2,1\n1,1\n", {}, "line 4: the times must rise"),
        ("0,5\n1,7\n", {}, "line 1: a comma may be a decimal mark"),
        ("0 5\n1 seven\n", {}, "line 2"),
        ("0 5.O\n1 7\n2 8\n", {}, "no header"),
        ("0,1.5\n1,2\n", dict(column="w"), "no column 'w'; it has 1, 2"),
        ("n/a\n1\n2\n", {}, "line 1"),
        ("1\n", {}, "needs two or more"),
    ],
)
def test_a_signal_that_is_not_clear_is_refused(text, options, message):
    Path("a.csv").write_text(text)
    with pytest.raises(ringlet.FileError, match=rf"a\.csv: .*{message}"):
        particles.curve("a.csv", **options)
