find_package(ZLIB REQUIRED)
find_package(EXPAT REQUIRED)
target_link_libraries(layer_format PUBLIC ZLIB::ZLIB EXPAT::EXPAT)
