"""Heat spreads from a hot side, around an insulated disc, to a cold side."""

from ringlet import grid

dh = grid.DataHandling((120, 80), spacing=0.0125)
u, v = dh.add_array("u"), dh.add_array("v")
x, y = dh.position

boundaries = grid.BoundaryHandling(dh, u)
insulated = grid.neumann()
for place in ("-y", "+y", (x - 0.6) ** 2 + (y - 0.45) ** 2 < 0.25**2):
    boundaries.set(insulated, place)
boundaries.set(grid.dirichlet(1, "midway"), "-x")
boundaries.set(grid.dirichlet(0, "midway"), "+x")

advance = dh.compile([(v, u + grid.parameter("dt") * grid.laplacian(u))])
for _ in range(10_000):
    boundaries()
    advance(dt=0.2 * 0.0125**2)
    dh.swap(u, v)

shown = grid.where(boundaries.is_flagged(), float("nan"), u)
grid.plot(dh, shown, "diffusion.png", label="temperature", range=(0, 1), overwrite=True)
print(f"{dh.sum(u, 0) / 80:.4f} beside the hot side")
