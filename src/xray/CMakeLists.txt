ringlet_add_layer(xray USES core compute io LIBRARIES nlohmann_json::nlohmann_json PkgConfig::HWY)
