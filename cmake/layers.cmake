# The layer table: what each layer links, and all that it may include beside itself.

# ringlet_layer(<name> <the layers that it uses>...)
macro(ringlet_layer name)
  list(APPEND ringlet_known_layers ${name})
  set(ringlet_uses_${name} ${ARGN})
endmacro()

set(ringlet_known_layers "")
ringlet_layer(core)
ringlet_layer(compute    core)
ringlet_layer(algo       core compute)
ringlet_layer(io         core)
ringlet_layer(xray       core compute io)
ringlet_layer(grid       core compute algo io)
ringlet_layer(particles  core compute algo io)
ringlet_layer(view       core compute io)
ringlet_layer(scenes     core compute algo io particles view)
ringlet_layer(cluster    core compute)
