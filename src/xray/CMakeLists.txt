# nlohmann-json is only headers, so users of the installed library do not need it.
ringlet_add_layer(xray
  LIBRARIES $<BUILD_INTERFACE:nlohmann_json::nlohmann_json> PkgConfig::HWY)
ringlet_embed_kernels(ringlet_xray opencl/decode.cl opencl/pixels.cl opencl/integrate.cl
  opencl/sieve.cl opencl/patches.cl moving/planless.cl)

# One frame and a batch must round alike, so the compiler may not fuse operations in only one.
set_source_files_properties(native/strip_kernel.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
# Lets the compiler vectorise the square roots and guarded divisions; the results are the same.
set_source_files_properties(engine/quotients.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON
  COMPILE_OPTIONS "-fno-math-errno;-fno-trapping-math")
