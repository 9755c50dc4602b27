# libepoxy loads OpenGL when it is first used, so a program starts where there is none.
ringlet_add_layer(view
  LIBRARIES PkgConfig::EPOXY PkgConfig::CAIRO $<BUILD_INTERFACE:glm::glm>)
# GLFW is loaded by name, so only its header is needed.
target_include_directories(ringlet_view SYSTEM PRIVATE
  $<TARGET_PROPERTY:glfw,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_definitions(ringlet_view INTERFACE RINGLET_HAS_VIEW)
file(GLOB shaders CONFIGURE_DEPENDS draw/*.glsl)
ringlet_embed_kernels(ringlet_view ${shaders})
ringlet_optimise_less(ringlet_view -O1)
ringlet_optimise_less(ringlet_view -Og sharing view)
