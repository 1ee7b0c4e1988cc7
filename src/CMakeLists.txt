find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET
    rdkafka>=1.8 geos>=3.10 proj sqlite3 libzstd libxxhash yajl)
pkg_search_module(MSGPACK REQUIRED IMPORTED_TARGET msgpack-c msgpack)
find_library(DOUBLE_CONVERSION double-conversion REQUIRED)
find_library(CCTZ cctz REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c *.cc)
list(FILTER sources EXCLUDE REGEX "/src/python/[^/]*$")

# Tests, fuzzers and benchmarks link this archive to reach the internal functions.
add_library(geowake_internal STATIC ${sources})
target_include_directories(geowake_internal
    PUBLIC ${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR}
    PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(geowake_internal PRIVATE GW_VERSION="${PROJECT_VERSION}")
target_link_libraries(geowake_internal
    PUBLIC PkgConfig::LIBRARIES PkgConfig::MSGPACK ${DOUBLE_CONVERSION} ${CCTZ} Threads::Threads m)

# A folder that generates sources or needs a library of its own says so in its folder.cmake.
file(GLOB folder_rules CONFIGURE_DEPENDS */folder.cmake)
foreach(rules ${folder_rules})
    include(${rules})
endforeach()

add_library(geowake SHARED $<TARGET_OBJECTS:geowake_internal>)
# Option structures grow between minor releases, so each has a soname of its own.
set_target_properties(geowake PROPERTIES VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR} LINKER_LANGUAGE CXX)
add_library(geowake::geowake ALIAS geowake)
target_include_directories(geowake PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_options(geowake PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_libraries(geowake PRIVATE geowake_internal)

if(GEOWAKE_PYTHON)
    add_subdirectory(python)
endif()
