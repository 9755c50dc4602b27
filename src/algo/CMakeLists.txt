ringlet_add_layer(algo USES core compute)
file(GLOB_RECURSE kernels CONFIGURE_DEPENDS *.cl)
ringlet_embed_kernels(ringlet_algo ${kernels})
