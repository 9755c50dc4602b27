"""A caller's own forces."""

import numpy as np
import pytest
import ringlet
from ringlet import particles

pytestmark = pytest.mark.usefixtures("opencl")
START = {"position": [[1, 0, 0]], "velocity": [[0, 1, 0]]}
CENTRAL = "real r = length(position[i]); acceleration = -position[i] / (r * r * r);"


@pytest.mark.parametrize(
    ("model", "options", "forces", "expected"),
    [
        ("nbody", {}, [CENTRAL], [np.cos(1), np.sin(1), 0]),
        (
            "nbody",
            {},
            ["acceleration = -velocity[i];", "acceleration.z = exp(-p.time);"],
            [1, 1 - 1 / np.e, 1 - 2 / np.e],
        ),
        # The magnetic force pulls outwards, and this one twice as hard inwards.
        (
            "charged",
            dict(magnetic=(0, 0, 1)),
            ["acceleration = -2 * position[i];"],
            [np.cos(1), np.sin(1), 0],
        ),
        (
            "sph",
            dict(spacing=0.1, box=[[-3] * 3, [3] * 3], gravity=(0, 0, 0), sound_speed=0.1),
            [CENTRAL],
            [np.cos(1), np.sin(1), 0],
        ),
    ],
)
def test_a_force_keeps_the_second_order(model, options, forces, expected):
    errors = []
    for dt in (0.02, 0.01):
        simulation = getattr(particles, model)(START, dt=dt, dtype=np.float64, **options)
        for force in forces:
            simulation.add_force(force)
        simulation.run(time=1)
        errors.append(np.linalg.norm(simulation.particles.gather("position")[0] - expected))
    assert errors[0] < 3e-4
    assert errors[0] / errors[1] == pytest.approx(4, abs=0.1)


def test_a_force_between_neighbours_has_parameters():
    pair = particles.nbody({"position": [[0.1, 0], [-0.1, 0]], "mass": [0, 0]}, dt=0.005)
    spring = pair.add_force(
        "for_neighbours(other) acceleration -= p.k * other.offset;",
        {"k": 1.0},
        neighbours=particles.Neighbours(pair.particles, ((-2, -2), (2, 2)), 1),
    )
    spring.set(k=2.0)
    pair.run(time=1)
    assert pair.particles.gather("position")[:, 0] == pytest.approx(
        0.1 * np.cos(2) * np.array([1, -1]), abs=2e-6
    )


def test_a_force_acts_on_emitted_particles_from_their_birth():
    jet = particles.fountain(
        emitters=[particles.Emitter((0, 0, 0), (1, 0, 0))], count=50, gravity=(0, 0, 0)
    )
    jet.add_force("acceleration.y = 2;")
    jet.run(time=1.5)
    flown = np.maximum(jet.particles.gather("age"), 0)
    assert np.abs(jet.particles.gather("position")[:, 1] - flown**2).max() < 3e-4


def test_a_force_needs_inertia_and_a_step_that_was_chosen_for_it():
    with pytest.raises(ringlet.ArgumentError, match="give a dt that suits the force"):
        particles.nbody(START).add_force(CENTRAL)
    with pytest.raises(ringlet.ArgumentError, match="no inertia"):
        particles.macrospin(count=1).add_force(CENTRAL)


def test_a_run_does_not_go_on_without_its_force_or_resume_with_another():
    def orbit(source, k=None):
        body = particles.nbody(source, dt=0.01)
        if k:
            body.add_force("acceleration = -p.k * position[i];" + " " * 70000, {"k": k})
        return body

    orbit(START, 1.0).run(50, output="a.h5", every=10)
    with pytest.raises(ringlet.ArgumentError, match="call add_force again"):
        orbit("a.h5").run(50)
    orbit("a.h5::/particles/all").run(1)
    for k in (None, 50.0):
        with pytest.raises(ringlet.FileError, match="differs in the forces"):
            orbit(START, k).run(100, output="a.h5", every=10, resume=True)
    (restarted := orbit("a.h5", 1.0)).run(50)
    (resumed := orbit(START, 1.0)).run(100, output="a.h5", every=10, resume=True)
    for body in (restarted, resumed):
        assert body.particles.gather("position")[0] == pytest.approx(
            [np.cos(1), np.sin(1), 0], abs=1e-4
        )
