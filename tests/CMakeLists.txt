if(GEOWAKE_FUZZ)
    file(GLOB fuzzers CONFIGURE_DEPENDS fuzz/*.c)
    foreach(source ${fuzzers})
        get_filename_component(name ${source} NAME_WE)
        add_executable(fuzz-${name} ${source})
        target_link_libraries(fuzz-${name} geowake_internal)
        target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
    endforeach()
endif()
if(NOT GEOWAKE_TESTS)
    return()
endif()

find_package(PkgConfig REQUIRED)
pkg_check_modules(CRITERION REQUIRED IMPORTED_TARGET criterion)

file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(test_support OBJECT ${support})
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(test_support PUBLIC
    SOURCE_DIR="${PROJECT_SOURCE_DIR}" PROGRAM_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
target_link_libraries(test_support PUBLIC geowake_internal PkgConfig::CRITERION)

include(sanitized/folder.cmake)

# One program for each folder of tests. Folders run side by side, since most of their time is
# spent waiting.
file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *)
list(REMOVE_ITEM folders support fuzz sanitized)
if(GEOWAKE_SANITIZE STREQUAL thread) # They would fail allocations of c11_threads.c too.
    list(REMOVE_ITEM folders allocation)
endif()
foreach(folder ${folders})
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c)
    if(NOT sources)
        continue()
    endif()
    add_executable(test-${folder} ${sources})
    target_link_libraries(test-${folder} test_support)
    set(own_broker "")
    if(folder STREQUAL faults) # They pause it and restart it.
        set(own_broker ${PROJECT_SOURCE_DIR}/tools/kafka/broker with-quick)
    endif()
    add_test(NAME ${folder} COMMAND ${own_broker} ${watch} $<TARGET_FILE:test-${folder}>)
endforeach()

# A folder's Python tests drive the programs with other people's clients. Those that never
# import the package are spared the slow Python of a sanitizer build.
set(drive_only_programs adoption cli crashes faults fence geomesa ingest objects parquet pipelines
    places streams web windows)
foreach(folder ${folders})
    file(GLOB scripts CONFIGURE_DEPENDS ${folder}/test_*.py)
    # A sanitizer build cannot be installed.
    if(scripts AND GEOWAKE_PYTHON AND NOT (GEOWAKE_SANITIZE AND folder STREQUAL install))
        set(interpreter ${python})
        if(folder IN_LIST drive_only_programs)
            set(interpreter ${GEOWAKE_PYTHON})
        endif()
        add_test(NAME ${folder}-py COMMAND ${watch} ${interpreter} -m pytest -q tests/${folder}
            WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
        set_tests_properties(${folder}-py PROPERTIES ENVIRONMENT GEOWAKE_BUILD=${PROJECT_BINARY_DIR})
    endif()
    include(${CMAKE_CURRENT_SOURCE_DIR}/${folder}/folder.cmake OPTIONAL)
endforeach()

# The longest start first.
set(cost 10000)
foreach(test install-py labels-py connectors-py web-py geomesa-py faults-py faults http-py store
        places-py fence-py cli basis-py pipelines-py python-py erase-py attach allocation)
    math(EXPR cost "${cost} - 1")
    if(TEST ${test})
        set_tests_properties(${test} PROPERTIES COST ${cost})
    endif()
endforeach()

# The tests of the programs run them, and also call the load test's checker directly.
add_dependencies(test-cli program-geowake program-quickstart program-loadtest)
target_include_directories(test-cli PRIVATE ../tools)
target_sources(test-cli PRIVATE ../tools/loadtest/fleet.c ../tools/loadtest/timing.c
    ../tools/common/report.c)

target_link_options(test-geo PRIVATE -Wl,--wrap=gw_pages_grow)

add_dependencies(test-fixtures program-geowake)
target_sources(test-fixtures PRIVATE cli/helpers.c)

# The program in the manual, and the functions that follow it there.
set(manual ${PROJECT_SOURCE_DIR}/docs/library.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${manual})
file(READ ${manual} example)
set(code "")
while(example MATCHES "```c\n([^`]*)```(.*)")
    string(APPEND code "${CMAKE_MATCH_1}")
    set(example "${CMAKE_MATCH_2}")
endwhile()
file(CONFIGURE OUTPUT example.c CONTENT "${code}" @ONLY)
add_executable(example ${CMAKE_CURRENT_BINARY_DIR}/example.c)
target_compile_options(example PRIVATE -Wno-unused-function -Wno-unused-parameter)
target_link_libraries(example geowake)
