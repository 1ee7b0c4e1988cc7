find_package(OpenSSL 3 REQUIRED)
target_link_libraries(layer_log PUBLIC OpenSSL::SSL)
