"""The Gray-Scott reaction grows a labyrinth from a few drops."""

import numpy as np
from ringlet import grid

dh = grid.DataHandling((256, 160), periodic=True, dtype=np.float32, watch=True)
now, then = dh.add_array("now", 2), dh.add_array("then", 2)
x, y = dh.position
drop = grid.sin(x * y / 700) * grid.cos(x / 9) > 0.9
dh.assign(now, [grid.where(drop, 0.5, 1), grid.where(drop, 0.25, 0)])

feed, kill = 0.037, 0.06
food, eater = now(0), now(1)
eaten = grid.named("eaten", food * eater**2)
react = dh.compile(
    [
        (then(0), food + 0.2 * grid.laplacian(food) - eaten + feed * (1 - food)),
        (then(1), eater + 0.1 * grid.laplacian(eater) + eaten - (feed + kill) * eater),
    ]
)
for dh.step in range(8000):
    react()
    dh.swap(now, then)

grid.plot(dh, eater, "reaction.png", label="concentration", overwrite=True)
print(f"{dh.sum(eater > 0.2) / (256 * 160):.3f} of the cells are taken")
