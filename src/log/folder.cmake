find_package(OpenSSL 3 REQUIRED)
target_link_libraries(geowake_internal PUBLIC OpenSSL::SSL)
