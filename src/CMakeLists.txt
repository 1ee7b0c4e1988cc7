find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET
    rdkafka>=1.8 geos>=3.10 proj sqlite3 libzstd libxxhash)
pkg_search_module(MSGPACK REQUIRED IMPORTED_TARGET msgpack-c msgpack)
find_library(DOUBLE_CONVERSION double-conversion REQUIRED)
find_library(CCTZ cctz REQUIRED)
find_package(CURL REQUIRED)

# What every layer is compiled with.
add_library(geowake_common INTERFACE)
target_include_directories(geowake_common INTERFACE
    ${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(geowake_common INTERFACE PkgConfig::LIBRARIES PkgConfig::MSGPACK
    ${DOUBLE_CONVERSION} ${CCTZ} CURL::libcurl Threads::Threads ${CMAKE_DL_LIBS} m)

# Tests, fuzzers, benchmarks and the Python package link this archive of all layers.
add_library(geowake_internal STATIC)

file(GLOB public_headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/geowake/*.h)
set(exports ${CMAKE_CURRENT_BINARY_DIR}/exports.map)
add_custom_command(OUTPUT ${exports} DEPENDS ${public_headers} write_exports.cmake VERBATIM
    COMMAND ${CMAKE_COMMAND} "-DHEADERS=${public_headers}" -DVERSION=${PROJECT_VERSION}
        -DOUTPUT=${exports} -P ${CMAKE_CURRENT_SOURCE_DIR}/write_exports.cmake)
add_custom_target(geowake_exports DEPENDS ${exports})
include(CheckLinkerFlag)
check_linker_flag(C LINKER:--undefined-version LINKER_HAS_UNDEFINED_VERSION)

# Begins a shared library, which holds the layers that follow and stands on the libraries before it.
macro(shared_library name file)
    set(library geowake_${name})
    add_library(${library} SHARED)
    add_dependencies(${library} geowake_exports)
    # With the number in the suffix, CMake makes no link named libgeowake.so: see below.
    set_target_properties(${library} PROPERTIES OUTPUT_NAME ${file} SUFFIX .so.1 EXPORT_NAME ${name}
        LINKER_LANGUAGE CXX LINK_DEPENDS ${exports} INSTALL_RPATH $ORIGIN)
    target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
        $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
    target_link_libraries(${library} PUBLIC ${libraries})
    target_link_options(${library} PRIVATE LINKER:--version-script=${exports},-Bsymbolic,--as-needed
        $<$<BOOL:${LINKER_HAS_UNDEFINED_VERSION}>:LINKER:--undefined-version>)
    # A sanitizer's runtime may come with the program.
    if(NOT GEOWAKE_SANITIZE AND NOT GEOWAKE_FUZZ)
        target_link_options(${library} PRIVATE LINKER:--no-undefined)
    endif()
    list(PREPEND libraries ${library})
endmacro()

# Makes the target layer_FOLDER. Its files are not compiled if one of them includes a header that is
# neither its own nor named here, by its folder or its path.
function(layer folder)
    file(GLOB_RECURSE files CONFIGURE_DEPENDS ${folder}/*.c ${folder}/*.cc ${folder}/*.h)
    foreach(used ${ARGN})
        string(REGEX REPLACE "/.*" "" lower ${used})
        if(NOT TARGET layer_${lower})
            message(FATAL_ERROR "The layer ${folder} cannot use ${used}, which is not below it")
        endif()
    endforeach()
    add_custom_command(OUTPUT ${folder}.checked DEPENDS ${files} check_layer.cmake VERBATIM
        COMMAND ${CMAKE_COMMAND} -DLAYER=${folder} "-DUSES=${ARGN}"
            -P ${CMAKE_CURRENT_SOURCE_DIR}/check_layer.cmake
        COMMAND ${CMAKE_COMMAND} -E touch ${folder}.checked
        COMMENT "Checking the includes of ${folder}")
    add_library(layer_${folder} OBJECT ${files} ${folder}.checked)
    target_include_directories(layer_${folder} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
    target_compile_definitions(layer_${folder} PRIVATE GW_LIBRARY GW_VERSION="${PROJECT_VERSION}")
    target_link_libraries(layer_${folder} PUBLIC geowake_common)
    target_link_libraries(${library} PRIVATE layer_${folder})
    target_link_libraries(geowake_internal PUBLIC layer_${folder})
endfunction()

# The libraries call each other's internal functions, so exports.map says what is seen.
set(CMAKE_C_VISIBILITY_PRESET default)
set(CMAKE_CXX_VISIBILITY_PRESET default)
set(libraries "")
include(layers.cmake)

# Tells a source file the path, by its soname, of a library that it loads when it is first needed.
# The code names none of its functions, so the linker leaves it out.
function(load_late source macro library)
    execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${library} OUTPUT_VARIABLE headers)
    if(NOT headers MATCHES "SONAME +([^\n]+)")
        message(FATAL_ERROR "${library} is not a shared library with a soname")
    endif()
    get_filename_component(folder ${library} DIRECTORY)
    set(path ${folder}/${CMAKE_MATCH_1})
    set_property(SOURCE ${source} APPEND PROPERTY COMPILE_DEFINITIONS ${macro}="${path}")
    set_property(GLOBAL APPEND PROPERTY GEOWAKE_LATE_LIBRARIES ${path})
endfunction()
find_library(PROJ_LIBRARY proj HINTS ${LIBRARIES_LIBRARY_DIRS} REQUIRED)
find_library(CURL_SHARED_LIBRARY curl HINTS ${CURL_INCLUDE_DIRS}/../lib REQUIRED)
load_late(geo/crs.c GW_PROJ_PATH ${PROJ_LIBRARY})
load_late(base/web_client.c GW_CURL_PATH ${CURL_SHARED_LIBRARY})

# A folder that generates sources or needs a library of its own says so in its folder.cmake.
file(GLOB folder_rules CONFIGURE_DEPENDS */folder.cmake)
foreach(rules ${folder_rules})
    include(${rules})
endforeach()

# Both geowake::geowake and -lgeowake give a program those of the libraries that it calls.
add_library(geowake INTERFACE)
add_library(geowake::geowake ALIAS geowake)
target_link_libraries(geowake INTERFACE -Wl,--push-state,--as-needed ${libraries} -Wl,--pop-state)
file(CONFIGURE OUTPUT ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libgeowake.so CONTENT "/* GNU ld script */
INPUT(AS_NEEDED(libgeowake-server.so.1 libgeowake-jobs.so.1) libgeowake.so.1)
")

if(GEOWAKE_PYTHON)
    add_subdirectory(python)
endif()
