# GCC makes vector instructions of these loops only at -O3.
if(NOT GEOWAKE_SANITIZE AND NOT CMAKE_BUILD_TYPE STREQUAL Debug)
    file(GLOB column_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.c
        ${CMAKE_CURRENT_LIST_DIR}/../filter/sift.c ${CMAKE_CURRENT_LIST_DIR}/../aggregate/grid.c)
    set_source_files_properties(${column_sources} PROPERTIES COMPILE_OPTIONS "-O3;-fno-trapping-math")
endif()
