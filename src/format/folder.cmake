find_package(ZLIB REQUIRED)
find_package(EXPAT REQUIRED)
target_link_libraries(layer_format PUBLIC ZLIB::ZLIB EXPAT::EXPAT)

find_library(ARCHIVE_LIBRARY archive REQUIRED)
find_path(ARCHIVE_INCLUDE_DIR archive_entry.h REQUIRED)
target_include_directories(layer_format SYSTEM PRIVATE ${ARCHIVE_INCLUDE_DIR})
load_late(format/archive.c GW_ARCHIVE_PATH ${ARCHIVE_LIBRARY})

# parquet/folder.cmake gets carquet, and links it into the same library.
target_sources(layer_format PRIVATE ${PROJECT_BINARY_DIR}/carquet/include/carquet/carquet.h)
target_include_directories(layer_format SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/carquet/include)
