# What protoc-c writes is tied to the version of its runtime, so it is made here.
pkg_check_modules(PROTOBUF_C REQUIRED IMPORTED_TARGET libprotobuf-c)
find_program(PROTOC_C protoc-c REQUIRED)
set(tile_format ${PROJECT_SOURCE_DIR}/schemas/vector_tile.proto)
set(tile_sources ${CMAKE_CURRENT_BINARY_DIR}/vector_tile.pb-c.c
    ${CMAKE_CURRENT_BINARY_DIR}/vector_tile.pb-c.h)
add_custom_command(OUTPUT ${tile_sources} DEPENDS ${tile_format}
    COMMAND ${PROTOC_C} -I${PROJECT_SOURCE_DIR}/schemas --c_out=${CMAKE_CURRENT_BINARY_DIR}
        ${tile_format})
target_sources(layer_http PRIVATE ${tile_sources})
target_link_libraries(layer_http PUBLIC PkgConfig::PROTOBUF_C)
