cmake_minimum_required(VERSION 3.22)
project(geowake VERSION 0.3.0
    DESCRIPTION "A geospatial stream store, with replay of any past moment" LANGUAGES C CXX)
include(GNUInstallDirs)

option(GEOWAKE_TESTS "Build the tests" OFF)
option(GEOWAKE_BENCH "Build the benchmarks" OFF)
option(GEOWAKE_FUZZ "Build the libFuzzer targets (needs clang)" OFF)
option(GEOWAKE_WERROR "Treat warnings as errors" OFF)
set(GEOWAKE_SANITIZE "" CACHE STRING "Sanitizers: address,undefined or thread")
set(GEOWAKE_PYTHON "" CACHE FILEPATH 
    "The Python to build the package for. Tests need tools/requirements.txt in it")

if(SKBUILD)
    set(GEOWAKE_PYTHON ${Python_EXECUTABLE})
endif()

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
elseif(NOT CMAKE_BUILD_TYPE)
    add_compile_options(-O2)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wvla -Wformat=2 -Wno-format-nonliteral
    -fno-semantic-interposition
    "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes>"
    $<$<BOOL:${GEOWAKE_WERROR}>:-Werror>)
# A fused multiply-add rounds one product and not the other, so a cross product that should be zero
# is not, and a fence's corner falls outside it. Compilers fuse by default on every ARM64.
add_compile_options(-ffp-contract=off)
if(GEOWAKE_SANITIZE)
    add_compile_options(-fsanitize=${GEOWAKE_SANITIZE} -fno-sanitize-recover=all
        -fno-omit-frame-pointer -O1 -g1)
    add_compile_definitions(GW_SANITIZED)
    add_link_options(-fsanitize=${GEOWAKE_SANITIZE})
endif()
if(GEOWAKE_FUZZ)
    add_compile_options(-fsanitize=fuzzer-no-link)
    add_link_options(-fsanitize=fuzzer-no-link)
endif()

add_subdirectory(src)
if(PROJECT_IS_TOP_LEVEL)
    add_subdirectory(tools)
endif()
if(GEOWAKE_TESTS OR GEOWAKE_FUZZ)
    enable_testing()
    add_subdirectory(tests)
endif()
if(GEOWAKE_BENCH)
    add_subdirectory(bench)
endif()
