find_package(PkgConfig REQUIRED)
pkg_check_modules(PEER_CLIENTS REQUIRED IMPORTED_TARGET libpq hiredis)

file(GLOB common CONFIGURE_DEPENDS common/*.c)
add_library(bench_common OBJECT ${common})
target_include_directories(bench_common PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(bench_common PUBLIC geowake_internal PkgConfig::PEER_CLIENTS)
target_compile_definitions(bench_common PRIVATE
    PYTHON_PROGRAM="${GEOWAKE_PYTHON}" BENCH_SOURCE_DIR="${CMAKE_CURRENT_SOURCE_DIR}"
    GEOWAKE_PROGRAM="$<TARGET_FILE:program-geowake>" PACKAGE_DIR="${PROJECT_BINARY_DIR}/python")
add_dependencies(bench_common program-geowake)

# One program for each other folder. A folder that needs more says so in its folder.cmake.
file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *)
list(REMOVE_ITEM folders common)
foreach(folder ${folders})
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c ${folder}/*.cc)
    if(sources)
        add_executable(bench-${folder} ${sources})
        target_link_libraries(bench-${folder} bench_common)
        include(${CMAKE_CURRENT_SOURCE_DIR}/${folder}/folder.cmake OPTIONAL)
    endif()
endforeach()
