# Puts carquet's archive, headers and licence in the folder BUILD. Unless the user's cache has them,
# it fetches the sources with pip, which checks their hash, and compiles them with none of our flags.
cmake_minimum_required(VERSION 3.22)
set(requirements ${CMAKE_CURRENT_LIST_DIR}/requirements.txt)
file(READ ${requirements} pin)
string(REGEX MATCH "carquet==([0-9.]+) --hash=sha256:([0-9a-f]+)" pin "${pin}")
set(name carquet-${CMAKE_MATCH_1})
set(hash ${CMAKE_MATCH_2})

set(cache "$ENV{XDG_CACHE_HOME}")
if(NOT cache)
    set(cache "$ENV{HOME}/.cache")
endif()
set(cache ${cache}/geowake)
execute_process(COMMAND ${CMAKE_COMMAND} -E make_directory ${cache} ERROR_QUIET)
execute_process(COMMAND ${CMAKE_COMMAND} -E touch ${cache}/cmake.lock
    RESULT_VARIABLE is_read_only ERROR_QUIET)
if(is_read_only)
    set(cache ${BUILD}/carquet/cache)
endif()
file(LOCK ${cache} DIRECTORY)

cmake_host_system_information(RESULT system QUERY DISTRIB_ID DISTRIB_VERSION_ID)
file(SHA256 ${CMAKE_CURRENT_LIST_FILE} recipe)
string(SHA256 key "${hash} ${recipe} ${system} ${PROCESSOR} ${TOOLCHAIN}")
string(SUBSTRING ${key} 0 12 key)
set(built ${cache}/${name}-${key})
set(sources ${cache}/${name}.tar.gz)
set(work ${cache}/unfinished)

function(run)
    execute_process(COMMAND ${ARGV} RESULT_VARIABLE failed OUTPUT_VARIABLE log ERROR_VARIABLE log)
    if(failed)
        message("${log}")
        message(FATAL_ERROR "Cannot fetch or build ${name}. Without a network, put its source "
            "package from PyPI at ${sources}.")
    endif()
endfunction()

function(fetch)
    # In `pip install .`, these two hide pip itself.
    unset(ENV{PYTHONNOUSERSITE})
    set(ENV{PYTHONPATH} ${CMAKE_CURRENT_LIST_DIR}/backend)
    set(ENV{PYTHONDONTWRITEBYTECODE} 1)
    foreach(python ${PYTHON} python3 /usr/bin/python3)
        execute_process(COMMAND ${python} -m pip --version
            RESULT_VARIABLE lacks_pip OUTPUT_QUIET ERROR_QUIET)
        if(NOT lacks_pip)
            run(${python} -m pip download --no-deps --no-binary carquet --require-hashes
                --no-build-isolation --requirement ${requirements} --dest ${work})
            file(RENAME ${work}/${name}.tar.gz ${sources})
            return()
        endif()
    endforeach()
    message(FATAL_ERROR "The build fetches ${name} with pip, which is missing. Install python3-pip, "
        "or put the source package from PyPI at ${sources}.")
endfunction()

if(NOT EXISTS ${built})
    file(REMOVE_RECURSE ${work})
    if(NOT EXISTS ${sources})
        fetch()
    endif()
    file(SHA256 ${sources} found)
    if(NOT found STREQUAL hash)
        message(FATAL_ERROR "${sources} does not have the hash in ${requirements}. Remove it.")
    endif()
    file(ARCHIVE_EXTRACT INPUT ${sources} DESTINATION ${work})
    set(native ${work}/${name}/native)
    # Once memory has run out, its Arrow reader would release children that it could not allocate.
    set(reader ${native}/src/reader/arrow_c_read.c)
    file(READ ${reader} code)
    string(REGEX REPLACE "; i < ([sa])->n_children;" "; \\1->children && i < \\1->n_children;"
        code "${code}")
    file(WRITE ${reader} "${code}")
    unset(ENV{LDFLAGS})
    string(REPLACE ";" ":" prefixes "${PREFIXES};$ENV{CMAKE_PREFIX_PATH}")
    set(ENV{CMAKE_PREFIX_PATH} ${prefixes})
    run(${CMAKE_COMMAND} -S ${native} -B ${work}/build -G ${GENERATOR} -DCMAKE_MAKE_PROGRAM=${MAKE}
        -DCMAKE_C_COMPILER=${COMPILER} -DCMAKE_TOOLCHAIN_FILE=${TOOLCHAIN} -DCMAKE_BUILD_TYPE=None
        "-DCMAKE_C_FLAGS=-O2 -DNDEBUG -w -fPIC -fvisibility=hidden"
        -DFETCHCONTENT_FULLY_DISCONNECTED=ON -DCMAKE_DISABLE_FIND_PACKAGE_OpenMP=ON
        -DCARQUET_BUILD_CLI=OFF -DCARQUET_ENABLE_BROTLI=ON -DCARQUET_ENABLE_SSE=OFF
        -DCARQUET_ENABLE_AVX=OFF -DCARQUET_ENABLE_AVX2=OFF -DCARQUET_ENABLE_AVX512=OFF)
    cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)
    run(${CMAKE_COMMAND} --build ${work}/build --target carquet --parallel ${cores})
    file(COPY ${work}/build/libcarquet.a ${native}/include ${native}/LICENSE DESTINATION ${work}/done)
    file(RENAME ${work}/done ${built})
    file(REMOVE_RECURSE ${work})
endif()

file(COPY ${built}/libcarquet.a ${built}/include DESTINATION ${BUILD}/carquet)
file(MAKE_DIRECTORY ${BUILD}/vendor)
file(COPY_FILE ${built}/LICENSE ${BUILD}/vendor/carquet-LICENSE.txt)
file(TOUCH ${BUILD}/carquet/libcarquet.a ${BUILD}/carquet/include/carquet/carquet.h)
