import numpy as np
import pytest
import ringlet
from ringlet import algo, particles

pytestmark = pytest.mark.usefixtures("opencl")


def test_a_fountain_s_particles_fly_on_parabolas_and_fade():
    emitters = [
        particles.Emitter((1, 2, 3), (0, 3, 4), spread=30, colour=(1, 0, 0.2)),
        particles.Emitter((0, 0, 0), (2, 0, 0)),
    ]
    gravity = np.array([0.5, 0, -2])
    spray = particles.fountain(emitters=emitters, gravity=gravity, lifetime=2, dt=0.07, count=40000)
    spray.run(time=5)
    x, v, age, colour = map(spray.particles.gather, ("position", "velocity", "age", "colour"))
    launch = v - np.outer(age, gravity)
    origin = x - age[:, None] * (launch + v) / 2
    assert np.allclose(origin[0::2], (1, 2, 3), atol=1e-4)
    assert np.allclose(origin[1::2], 0, atol=1e-4)
    assert np.allclose(launch[1::2], (2, 0, 0), atol=1e-4)
    assert np.allclose(np.linalg.norm(launch[0::2], axis=1), 5, atol=1e-4)

    # Even over the cone: uniform in the cosine, and with no side preferred.
    drop = (1 - launch[0::2] @ [0, 0.6, 0.8] / 5) / (1 - np.cos(np.radians(30)))
    assert np.abs(np.sort(drop) - np.linspace(0, 1, 20000)).max() < 0.015
    assert np.allclose(launch[0::2].mean(0) @ [[1, 0], [0, 0.8], [0, -0.6]], 0, atol=0.03)
    assert np.abs(np.sort(age) - np.linspace(0, 2, 40000)).max() < 1e-3
    assert np.all(colour[0::2, :3] == (255, 0, 51))
    assert np.abs(colour[:, 3] - 255 * (1 - age / 2)).max() < 0.51
    assert spray.observe() == {"in_flight": 40000, "emitted": pytest.approx(100000, abs=2)}


def test_a_floor_returns_its_share_of_a_fall():
    drop = particles.fountain(
        {"position": [[0, 0, 1]]}, gravity=(0, 0, -2), bounce=0.5, lifetime=9, dt=0.001
    )
    drop.run(time=1.5)
    assert drop.particles.gather("position")[0, 2] == pytest.approx(0.25, abs=0.002)


def test_tracers_follow_an_analytic_vortex():
    radius, angle = np.linspace(0.05, 0.9, 200), np.linspace(0, 40, 200)
    start = radius * np.exp(1j * angle)
    swirl = particles.tracers({"position": np.c_[start.real, start.imag]}, scene="vortex")
    swirl.run(time=20)
    turning = (1 - np.exp(-(radius**2) / 0.09)) * 0.09 / radius**2
    found = swirl.particles.gather("position") @ [1, 1j]
    assert np.abs(found - start * np.exp(20j * turning)).max() < 5e-4
    assert np.allclose(
        swirl.particles.gather("velocity") @ [1, 1j], 1j * turning * found, atol=1e-4
    )


def test_tracers_are_of_fourth_order_in_a_linear_field():
    shape, low, high = (5, 7, 3), np.array([-2, -3, -1]), np.array([2, 2, 3])
    x = low + (np.moveaxis(np.indices(shape), 0, -1) + 0.5) / shape * (high - low)
    np.save("spiral.npy", np.stack([-x[..., 1], x[..., 0], -0.3 * x[..., 2]], axis=-1))
    errors = []
    for dt in (0.5, 0.25):
        spiral = particles.tracers(
            {"position": [[1.8, 0, 2.9]]}, field="spiral.npy", box=(low, high), dt=dt
        )
        spiral.run(time=4)
        exact = [1.8 * np.cos(4), 1.8 * np.sin(4), 2.9 * np.exp(-1.2)]
        errors.append(np.linalg.norm(spiral.particles.gather("position") - exact))
    assert errors[0] / errors[1] == pytest.approx(16, rel=0.05)


def test_tracers_see_changes_of_a_device_field_and_are_seeded_again():
    wind = np.zeros((20, 10, 2), np.float32)
    on_device = algo.array(wind.ravel())
    smoke = particles.tracers(
        field=particles.SampledField(on_device, (20, 10)),
        source=((0, 0), (1, 10)),
        dt=0.25,
        count=2000,
    )
    start = smoke.particles.gather("position")
    assert np.allclose([start.min(0), start.max(0)], [[0, 0], [1, 10]], atol=0.05)
    smoke.run(3)
    assert np.array_equal(smoke.particles.gather("position"), start)

    wind[..., 0] = 1
    wind[10:, :4] = np.nan
    on_device.set(wind.ravel())
    smoke.run(time=15)
    x, again = smoke.particles.gather("position"), smoke.particles.gather("generation") > 0
    assert np.array_equal(again, start[:, 1] < 4.5)
    assert np.allclose(x[~again], start[~again] + (15, 0), atol=1e-4)
    assert np.all(x[again, 0] < 7.3)
    smoke.run(time=6)
    assert smoke.particles.gather("generation").all()


def test_a_lifetime_renews_tracers_at_an_even_rate():
    swirl = particles.tracers(lifetime=2, source=((-0.5, -0.5), (0.5, 0.5)))
    swirl.run(time=1)
    assert swirl.observe()["reseeded"] == pytest.approx(10000, rel=0.03)
    assert swirl.particles.gather("age").max() < 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (dict(field=np.zeros((4, 4, 2))), "need a dt"),
        (dict(field=np.zeros((4, 4, 3)), dt=1), "48"),
        (dict(field=np.zeros((4, 1, 2)), dt=1), "2 or more cells"),
        (dict(field=np.zeros((4, 4, 2)), dt=1, dimensions=3), "the field has 2 dimensions"),
        (dict(source=((0, 0), (2, 1))), "the source must lie in the box"),
    ],
)
def test_a_field_that_does_not_fit_is_refused(options, message):
    with pytest.raises(ringlet.ArgumentError, match=message):
        particles.tracers(**options)


def test_a_bounce_is_exact_within_its_step():
    """It lands at 1 with a speed of 2, and leaves with half of that."""
    ball = particles.fountain({"position": [[0, 1]]}, gravity=(0, -2), bounce=0.5, dt=0.3)
    ball.run(5)
    assert ball.particles.gather("position")[0] == pytest.approx([0, 0.25], abs=1e-6)
    assert ball.particles.gather("velocity")[0] == pytest.approx([0, 0], abs=1e-6)


def test_a_step_that_cannot_follow_the_flow_is_an_error():
    with pytest.raises(ringlet.Error, match=r"over a radian a step.* smaller dt"):
        particles.tracers(count=300, source=((-0.1, -0.1), (0.1, 0.1)), dt=1.5).run(1)
