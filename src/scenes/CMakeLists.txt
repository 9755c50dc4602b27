ringlet_add_layer(scenes)
ringlet_optimise_less(ringlet_scenes -Og)
