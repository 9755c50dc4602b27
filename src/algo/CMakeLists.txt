ringlet_add_layer(algo)
file(GLOB_RECURSE kernels CONFIGURE_DEPENDS *.cl)
ringlet_embed_kernels(ringlet_algo ${kernels})
