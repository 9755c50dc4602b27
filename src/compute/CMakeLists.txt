ringlet_add_layer(compute USES core LIBRARIES OpenCL::OpenCL)
