# libepoxy and GLFW load OpenGL when it is first used, so a program starts where there is none.
ringlet_add_layer(view USES core compute io
  LIBRARIES glfw PkgConfig::EPOXY PkgConfig::CAIRO $<BUILD_INTERFACE:glm::glm>)
target_compile_definitions(ringlet_view INTERFACE RINGLET_HAS_VIEW)
file(GLOB shaders CONFIGURE_DEPENDS draw/*.glsl)
ringlet_embed_kernels(ringlet_view ${shaders})
