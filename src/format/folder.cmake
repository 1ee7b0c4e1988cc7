find_package(ZLIB REQUIRED)
find_package(EXPAT REQUIRED)
find_library(LIBCSV csv REQUIRED)
target_link_libraries(geowake_internal PUBLIC ZLIB::ZLIB EXPAT::EXPAT ${LIBCSV})
