# carquet is linked statically. It comes from a cache that all of a user's builds share.
pkg_check_modules(CODECS REQUIRED IMPORTED_TARGET liblz4 libbrotlidec libbrotlienc)
find_package(ZLIB REQUIRED)
set(carquet ${PROJECT_BINARY_DIR}/carquet)
set(carquet_files ${carquet}/libcarquet.a ${carquet}/include/carquet/carquet.h
    ${PROJECT_BINARY_DIR}/vendor/carquet-LICENSE.txt)
add_custom_command(OUTPUT ${carquet_files} VERBATIM
    DEPENDS ${CMAKE_CURRENT_LIST_DIR}/requirements.txt ${CMAKE_CURRENT_LIST_DIR}/get_carquet.cmake
    COMMENT "Getting carquet, the Parquet library"
    COMMAND ${CMAKE_COMMAND} -DBUILD=${PROJECT_BINARY_DIR} -DPYTHON=${GEOWAKE_PYTHON}
        -DPROCESSOR=${CMAKE_SYSTEM_PROCESSOR}-${CMAKE_SIZEOF_VOID_P} -DCOMPILER=${CMAKE_C_COMPILER}
        -DTOOLCHAIN=${CMAKE_TOOLCHAIN_FILE} "-DPREFIXES=${CMAKE_PREFIX_PATH}"
        -DGENERATOR=${CMAKE_GENERATOR} -DMAKE=${CMAKE_MAKE_PROGRAM}
        -P ${CMAKE_CURRENT_LIST_DIR}/get_carquet.cmake)
target_sources(layer_parquet PRIVATE ${carquet}/include/carquet/carquet.h)
target_include_directories(layer_parquet SYSTEM PUBLIC ${carquet}/include)
target_link_libraries(layer_parquet PUBLIC ${carquet}/libcarquet.a
    PkgConfig::CODECS ZLIB::ZLIB PkgConfig::LIBRARIES m)
install(FILES ${PROJECT_BINARY_DIR}/vendor/carquet-LICENSE.txt DESTINATION geowake
    COMPONENT python EXCLUDE_FROM_ALL)
