find_package(ZLIB REQUIRED)
find_package(EXPAT REQUIRED)
find_library(LIBCSV csv REQUIRED)
target_link_libraries(layer_format PUBLIC ZLIB::ZLIB EXPAT::EXPAT ${LIBCSV})
