# GCC makes vector instructions of these loops only at -O3.
if(NOT GEOWAKE_SANITIZE AND NOT CMAKE_BUILD_TYPE STREQUAL Debug)
    set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/tracker.c
        ${CMAKE_CURRENT_LIST_DIR}/../geo/odometer.c PROPERTIES
        COMPILE_OPTIONS "-O3;-fno-trapping-math;-fno-math-errno")
endif()
