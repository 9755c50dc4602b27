import numpy as np
import pytest
import ringlet
from ringlet import particles

pytestmark = pytest.mark.usefixtures("opencl")


def cloud(count, seed=0):
    random = np.random.default_rng(seed)
    return {
        "position": random.normal(size=(count, 3)),
        "velocity": random.normal(size=(count, 3)),
        "mass": random.uniform(0, 2, count),
    }


def pull_and_potential(x, mass, softening):
    offsets = x[None] - x[:, None]
    squared = np.sum(offsets**2, axis=2) + softening**2
    np.fill_diagonal(squared, np.inf)
    pull = np.einsum("ij,ijk->ik", mass / squared**1.5, offsets)
    return pull, -np.sum(np.outer(mass, mass) / np.sqrt(squared)) / 2


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 2e-5), (np.float64, 1e-12)])
@pytest.mark.parametrize(("count", "softening"), [(1, 0), (2, 0), (129, 0), (1337, 0.1)])
def test_a_step_equals_a_plain_leapfrog(dtype, tolerance, count, softening):
    x, v, mass = (bodies := cloud(count)).values()
    simulation = particles.nbody(bodies, G=3, softening=softening, dt=0.125, dtype=dtype)
    observed = simulation.observe()
    potential = 3 * pull_and_potential(x, mass, softening)[1]
    assert observed["potential_energy"] == pytest.approx(potential, rel=tolerance)
    assert observed["kinetic_energy"] == pytest.approx(mass @ np.sum(v**2, 1) / 2, rel=tolerance)
    assert np.allclose(observed["momentum"], mass @ v, atol=100 * tolerance)
    assert np.allclose(observed["angular_momentum"], mass @ np.cross(x, v), atol=100 * tolerance)

    simulation.run(1)
    after = v + 0.125 * 3 * pull_and_potential(x + v / 16, mass, softening)[0]
    for name, expected in [("velocity", after), ("position", x + (v + after) / 16)]:
        error = np.linalg.norm(simulation.particles.gather(name) - expected)
        assert error < tolerance * np.linalg.norm(expected)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-4), (np.float64, 1e-5)])
def test_the_figure_eight_closes(dtype, tolerance):
    simulation = particles.nbody(scene="figure-eight", dt=6.32591398 / 8000, dtype=dtype)
    start = simulation.particles.gather("position")
    assert start[0].tolist() == pytest.approx([0.97000436, -0.24308753, 0])
    simulation.run(4000)
    assert np.abs(simulation.particles.gather("position") - start).max() > 1
    simulation.run(4000)
    assert np.abs(simulation.particles.gather("position") - start).max() < tolerance
    assert simulation.observe()["total_energy"] == pytest.approx(-1.28714199, abs=tolerance)


@pytest.mark.parametrize("count", [512, pytest.param(4096, marks=pytest.mark.slow)])
def test_a_plummer_sphere_keeps_its_energy_for_ten_crossing_times(count):
    simulation = particles.nbody(count=count)
    first = simulation.observe()
    assert first["total_energy"] == pytest.approx(-0.25, abs=1.5 / count**0.5)
    assert first["kinetic_energy"] == pytest.approx(0.25, abs=1.5 / count**0.5)
    for _ in range(10):
        simulation.run(time=8**0.5)
        now = simulation.observe()
        assert now["total_energy"] == pytest.approx(first["total_energy"], rel=1e-3)
        assert np.abs(now["momentum"]).max() < 1e-6


def test_the_earth_goes_round_the_sun_in_si_units():
    gravity, sun, radius = 6.674e-11, 1.989e30, 1.496e11
    speed = (gravity * sun / radius) ** 0.5
    year = 2 * np.pi * radius / speed
    bodies = {
        "position": [[0, 0, 0], [radius, 0, 0]],
        "velocity": [[0, 0, 0], [0, speed, 0]],
        "mass": [sun, 0],
    }
    simulation = particles.nbody(bodies, G=gravity, dt=year / 2000)
    simulation.run(time=year / 4)
    assert simulation.particles.gather("position")[1] / radius == pytest.approx([0, 1, 0], abs=1e-4)


def test_bodies_in_one_place_blow_up():
    bodies = {"position": [[5, 0, 0], [1, 2, 3], [1, 2, 3]]}
    with pytest.raises(ringlet.NotFiniteError, match=r"step 1, at particle 1 .* more softening"):
        particles.nbody(bodies, dt=0.1).run(10)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (dict(G=0), "G must be above 0"),
        (dict(softening=np.nan), "softening must be finite"),
        (dict(scene="ring"), "no scene 'ring'; use plummer, figure-eight, collision"),
        (dict(scene="figure-eight", count=5), "count has no effect"),
        (dict(periodic=True), "no periodic axes"),
        (dict(dtype=int), "float32 or float64"),
        (dict(input=cloud(3), scene="plummer"), "scene has no effect"),
        (dict(input=cloud(3) | {"mass": [1, -1, 1]}), r"row 1 .*: mass must be 0 or more"),
        (dict(input=cloud(3) | {"mass": [1, 1]}), "3 positions, and 2 numbers for mass"),
    ],
)
def test_wrong_options_are_named(options, message):
    with pytest.raises(ringlet.ArgumentError, match=message):
        particles.nbody(**options)
