ringlet_add_layer(scenes USES particles view)
