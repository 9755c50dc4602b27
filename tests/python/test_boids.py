import numpy as np
import pytest
import ringlet
from ringlet import particles

pytestmark = pytest.mark.usefixtures("opencl")


def with_length(v, least, most):
    size = np.linalg.norm(v, axis=1, keepdims=True)
    return v * np.clip(size, least, most) / np.maximum(size, 1e-300)


def test_a_step_equals_all_pairs():
    """The manual's equations, with walls across z alone."""
    random = np.random.default_rng(0)
    x, v = random.uniform(0, 8, (600, 3)), random.normal(size=(600, 3))
    radius, speed, dt = 1.25, 2, 0.1
    flock = particles.boids(
        {"position": x, "velocity": v},
        box=((0, 0, 0), (8, 8, 8)),
        periodic="xy",
        radius=radius,
        separation_radius=0.8,
        separation=1.5,
        alignment=0.7,
        cohesion=0.9,
        steering=1.2,
        speed=speed,
        min_speed=0.6,
        dt=dt,
    )
    flock.run(1)

    apart = x[:, None] - x[None]
    apart[..., :2] = (apart[..., :2] + 4) % 8 - 4
    distance = np.linalg.norm(apart, axis=2) + 99 * np.eye(600)
    seen = distance < radius
    mean = seen / np.maximum(seen.sum(1, keepdims=True), 1)
    wish = 1.5 * np.einsum("ij,ijk->ik", np.maximum(1 / distance - 1 / 0.8, 0), apart)
    wish += 0.7 / speed * np.einsum("ij,ijk->ik", mean, v[None] - v[:, None])
    wish -= 0.9 / radius * np.einsum("ij,ijk->ik", mean, apart)
    wish[:, 2] += (
        2 / radius * (np.maximum(radius - x[:, 2], 0) - np.maximum(x[:, 2] + radius - 8, 0))
    )
    assert 0.1 < np.mean(np.linalg.norm(wish, axis=1) > 1.2) < 0.9
    v = with_length(v + dt * speed**2 / radius * with_length(wish, 0, 1.2), 0.6, speed)
    x = x + dt * v
    beyond = np.abs(x[:, 2] - 4) > 4
    assert beyond.any()
    v[beyond, 2] *= -1
    x[beyond, 2] *= -1
    assert np.array_equal(flock.particles.gather("neighbours"), seen.sum(1))
    assert np.abs(flock.particles.gather("velocity") - v).max() < 1e-5
    assert np.abs(flock.particles.gather("position") - x % 8).max() < 1e-5
    order = np.linalg.norm(with_length(v, 1, 1).mean(0))
    assert flock.observe()["order"] == pytest.approx(order, abs=1e-6)


@pytest.mark.parametrize("dimensions", [3, pytest.param(2, marks=pytest.mark.slow)])
def test_only_alignment_brings_order(dimensions):
    aligned = particles.boids(dimensions=dimensions)
    aligned.run(1000 if dimensions == 3 else 3000)
    assert aligned.observe()["order"] > 0.9
    careless = particles.boids(dimensions=dimensions, alignment=0)
    for _ in range(10):
        careless.run(100)
        assert careless.observe()["order"] < 0.1


def test_rules_that_contradict_each_other_are_refused():
    with pytest.raises(ringlet.ArgumentError, match="must not exceed the radius"):
        particles.boids(separation_radius=2)
    with pytest.raises(ringlet.ArgumentError, match="must not exceed the speed"):
        particles.boids(min_speed=2)


def test_the_step_suits_the_speed_also_after_a_restart():
    particles.boids(count=50).run(1, output="a.h5")
    assert particles.boids("a.h5", speed=50).settings["dt"] == pytest.approx(0.002)
    with pytest.raises(ringlet.ArgumentError, match="flies past all that it sees"):
        particles.boids(count=50, dt=3)
