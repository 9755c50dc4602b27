"""Units, misspelt names and rows of totals in an input."""

from pathlib import Path

import h5py
import numpy as np
import pytest
import ringlet
from ringlet import particles

YEAR, G = 31557600, 6.6743e-11


def table(header, *rows):
    Path("a.csv").write_text("\n".join([header, *rows]) + "\n", encoding="utf-8")
    return "a.csv"


def last(simulation):
    return np.hstack([simulation.particles.gather(k)[-1] for k in ("position", "velocity", "mass")])


@pytest.mark.parametrize(
    ("header", "row", "options", "expected", "constant"),
    [
        ("x (m),y (mm),vx (km/s),vy (m s-1),mass (kg)", "1,2000,3,4,5", {}, [1, 2, 3e3, 4, 5], G),
        ("x_km,y_km,vx_m_s,vy_kms,mass_g", "1,2,3,4,5", {}, [1, 2, 3e-3, 4, 5], G / 1e12),
        ("x/m,y in cm,vx/(m/s),vy,M [KG]", "1,200,3,4,5", dict(G=1), [1, 2, 3, 4, 5], 1),
        ("x [km],y,vx [km/s],vy,m [kg]", "1,2,3,4,5", dict(G=G), [1e3, 2e3, 3e3, 4e3, 5], G),
        ("x (AU),y (AU),vx (AU/yr),vy (AU/yr),m (Msun)", "1,2,3,4,5", {}, [1, 2, 3, 4, 5], 39.477),
        (
            "x (pc),y (pc),vx (km/s),vy (km/s),m (Msun)",
            "1,2,3,4,5",
            dict(G=4.3e-3),
            [1, 2, 3, 4, 5],
            4.3e-3,
        ),
        (
            "x_MPC,y_kpc,vx (Mpc/myr),vy (MPC/GYR),m",
            "1,2000,3,4000,5",
            dict(G=1),
            [1, 2, 3, 4, 5],
            1,
        ),
        ("x,y,dx/dt,dy_dt,mass", "1,2,3,4,5", {}, [1, 2, 3, 4, 5], 1),
        ("x (px),y (px),vx (px/frame),vy (px/frame),m", "1,2,3,4,5", {}, [1, 2, 3, 4, 5], 1),
        ("pos_x,Y Position,vel_x,velocity:1,mass", "1,2,3,4,5", {}, [1, 2, 3, 4, 5], 1),
        ("x,y,vx,vy,mass,x_km,vel_x", "1,2,3,4,5,6,7", {}, [1, 2, 3, 4, 5], 1),
    ],
)
def test_units_are_brought_into_one_system(header, row, options, expected, constant):
    bodies = particles.nbody(table(header, row), dt=1, dtype=np.float64, **options)
    assert last(bodies) == pytest.approx(expected, rel=1e-12)
    assert bodies.settings["G"] == pytest.approx(constant, rel=1e-4)


def test_the_earth_goes_round_in_an_astronomer_s_units():
    header = "x (AU),y (AU),vx (km/s),vy (km/s),mass (Msun)"
    orbit = particles.nbody(table(header, "0,0,0,0,1", "1,0,0,29.7847,0"))
    orbit.run(time=YEAR / 4)
    assert orbit.particles.gather("position")[1] == pytest.approx([0, 1], abs=1e-4)


def test_a_model_in_si_units_gets_them():
    header = "x (mm),y (mm),z (µm),vx (c),vy (c),vz (c),q (e),m (MeV/c²)"
    beam = particles.charged(table(header, "1,2,3,0.6,0,0,-1,0.51099895"), dt=1e-12)
    assert last(beam) == pytest.approx([1e-3, 2e-3, 3e-6, 1.798755e8, 0, 0, 9.109384e-31], 1e-6, 0)
    assert beam.particles.gather("charge") == pytest.approx(-1.602177e-19, rel=1e-6, abs=0)
    assert beam.particles.gather("lorentz_factor") == pytest.approx(1.25)


def test_h5md_s_units_count_too():
    with h5py.File("a.h5", "w") as file:
        for name, unit in [("position", "nm"), ("velocity", "Angstrom ps-1")]:
            file[f"particles/argon/{name}"] = [[10.0, 20, 30]]
            file[f"particles/argon/{name}"].attrs["unit"] = unit
        file["particles/argon/box/edges"] = [40.0, 40, 40]
        file["particles/argon/box"].attrs["boundary"] = [b"periodic"] * 3
    found = particles.read_particles("a.h5")
    assert found["position"].tolist() == [[10, 20, 30]]
    assert found["velocity"][0] == pytest.approx([1, 2, 3])
    assert particles.charged("a.h5", dt=1).box[1] == pytest.approx([4e-8] * 3)


@pytest.mark.parametrize(
    ("header", "options", "message"),
    [
        ("x (m),y (furlong),vx,vy,mass", {}, "units 'm', 'furlong', not all of which are known"),
        ("x (m),y (m),vx (knot),vy (knot),mass", {}, "'knot' is no known unit of velocity"),
        ("x (km),y (km),vx (m/s),vy (m/s),mass (kg)", dict(G=1), "tells no system"),
        ("x (km),y (km),vx,vy,mass (kg)", {}, "give G"),
        ("x (m),y (cm),vx,vy,mass", {}, "states no unit for the velocity"),
        ("x (au),y (au),vx (km/s),vy (km/s),mass (M_E)", {}, "give G"),
        ("x (mpc),y (pc),vx,vy,mass", {}, "units 'mpc', 'pc', not all of which are known"),
        ("x,y,vx,vy,M_sun", {}, "has 'M_sun' and no mass"),
        ("x,y,vx,vy,GM", {}, "has 'GM' and no mass"),
        ("x,y,vx,vy,masss", {}, "has 'masss' and no mass"),
        ("x,y,vx,vy,Star Mass", {}, "has 'Star Mass' and no mass"),
        ("x,y,vx,vy,mas (kg)", {}, r"has 'mas \(kg\)' and no mass"),
        ("x,y,velocty_x,velocty_y,mass", {}, "has 'velocty_x' and no velocity"),
        ("x,y,u,v,mass", {}, "and no velocity"),
        ("x,y,px,py,mass", {}, "has 'px' and no velocity"),
        ("x,y,zz,mass,radius", {}, "has 'zz' and no z"),
    ],
)
def test_what_is_unclear_is_refused(header, options, message):
    with pytest.raises(ringlet.FileError, match=rf"a\.csv: .*{message}"):
        particles.nbody(table(header, "1,2,3,4,5"), **options)


def test_names_in_a_dict_are_checked_and_foreign_ones_pass():
    for key in ("vel", "Velocity", "velocities", "masses", "m"):
        with pytest.raises(ringlet.ArgumentError, match=f"has '{key}' and no"):
            particles.nbody({"position": [[1, 2]], key: [[3, 4]] if "l" in key else [3]})
    bodies = particles.nbody(table("x,y,mass,mass_error,mask,class,radius", "1,2,3,4,5,6,7"))
    assert bodies.particles.gather("mass_error").tolist() == [4]
    with pytest.raises(ringlet.FileError, match="for which G is hardly 1"):
        particles.nbody(table("x,y,mass", "0,0,2e30"))


@pytest.mark.parametrize(
    "rows",
    [
        ["Total,6,0,11"],
        ["", "SUM:,,,11", "Mean,3,0,5.5", "Max,5,0,10"],
        ["Max,5,0,10"],
        [",Summe,,11"],
        ["Total mass,11"],
        ["Centre of mass,1.36,0,11"],
    ],
)
def test_rows_that_sum_up_are_no_particles(rows):
    found = particles.read_particles(table("name,x,y,mass", "sun,1,0,10", "earth,5,0,1", *rows))
    assert found["mass"].tolist() == [10, 1]


def test_a_first_row_of_totals_is_no_particle():
    rows = ["sun,1,0,10", "earth,5,0,1"]
    found = particles.read_particles(table("name,x,y,mass", "Total,0,0,11", *rows))
    assert found["mass"].tolist() == [10, 1]
    assert len(particles.read_particles(table("name,x,y,mass", "mean,2,0,3", *rows))["mass"]) == 3


def test_an_ion_needs_the_units_of_both_its_mass_and_its_charge():
    for header in ("x,y,z,mass (u),charge", "x,y,z,mass,charge (e)"):
        with pytest.raises(ringlet.FileError, match="states no unit for the"):
            particles.charged(table(header, "0,0,0,4,2"), dt=1)
    ion = particles.charged(table("x,y,z,mass (u),charge", "0,0,0,4,3.2e-19"), dt=1)
    assert ion.particles.gather("mass") == pytest.approx(6.642e-27, rel=1e-3, abs=0)


def test_only_rows_that_sum_up_are_left_out_or_refused():
    rows = ["Ann,1,0,1", "Bob,5,0,1", "Max,2,1,1"]
    assert len(particles.read_particles(table("name,x,y,mass", *rows))["mass"]) == 3
    assert len(particles.read_particles(table("kind,x,y", "mean,1,2", "mean,3,4"))["position"]) == 2
    with pytest.raises(ringlet.FileError, match="line 3: sums up other rows, and more rows follow"):
        particles.read_particles(table("name,x,y,mass", rows[0], "Subtotal,1,0,1", rows[1]))
    with pytest.raises(ringlet.FileError, match="line 5: is the sum of the rows above"):
        particles.read_particles(table("name,x,y,mass", *rows, ",8,1,3"))
