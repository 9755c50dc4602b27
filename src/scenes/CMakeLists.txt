ringlet_add_layer(scenes USES particles view)
ringlet_optimise_less(ringlet_scenes -Og)
