# How tests run in sanitizer builds. `watch` goes before each test's command.
add_library(sanitized_runner OBJECT sanitized/runner.c)
add_library(c11_threads OBJECT sanitized/c11_threads.c)
add_library(replay OBJECT sanitized/replay.c)
target_link_libraries(replay geowake_internal)
add_executable(planted sanitized/planted.c)
target_link_libraries(planted geowake_internal)
set(python ${GEOWAKE_PYTHON})
if(NOT GEOWAKE_SANITIZE)
    return()
endif()
set(watch ${CMAKE_CURRENT_LIST_DIR}/watch)
target_sources(test_support INTERFACE $<TARGET_OBJECTS:sanitized_runner>)

# The fault must fail the run, although nothing heeds the status or messages of its process.
function(expect_report fault words)
    add_test(NAME planted-${fault} COMMAND sh -c [[! "$0" sh -c '"$0" "$1" 2>&-; true' "$1" "$2" >"$2.out" && grep "$3" "$2.out"]]
        ${watch} $<TARGET_FILE:planted> ${fault} ${words})
endfunction()

if(GEOWAKE_SANITIZE STREQUAL thread)
    target_sources(test_support INTERFACE $<TARGET_OBJECTS:c11_threads>)
    target_sources(geowake INTERFACE $<TARGET_OBJECTS:c11_threads>)
    target_sources(planted PRIVATE $<TARGET_OBJECTS:c11_threads>)
    expect_report(race "data race .* in on_log")
    return()
endif()
expect_report(overflow heap-buffer-overflow)
expect_report(leak "detected memory leaks")
expect_report(undefined add_overflow)

# Each fuzzer gets its stored inputs.
file(GLOB fuzzers CONFIGURE_DEPENDS fuzz/*.c)
foreach(source ${fuzzers})
    get_filename_component(name ${source} NAME_WE)
    file(GLOB inputs CONFIGURE_DEPENDS fuzz/${name}/*)
    add_executable(replay-${name} ${source})
    target_link_libraries(replay-${name} replay geowake_internal)
    add_test(NAME fuzz-${name} COMMAND ${watch} $<TARGET_FILE:replay-${name}> ${inputs})
    set_tests_properties(fuzz-${name} PROPERTIES
        ENVIRONMENT LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/fuzz/leaks.supp:print_suppressions=0)
endforeach()

# ASan must be loaded first, and must find the C++ library then.
foreach(library libasan.so libstdc++.so)
    execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=${library}
        OUTPUT_VARIABLE path OUTPUT_STRIP_TRAILING_WHITESPACE)
    string(APPEND preloads "${path} ")
endforeach()
set(python ${PROJECT_BINARY_DIR}/sanitized-python)
configure_file(sanitized/python.in ${python} @ONLY)
