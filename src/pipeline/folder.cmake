# The script runners lie beside each file that can run pipelines: the shared library, and
# the tests and benchmarks.
set(runners ${PROJECT_SOURCE_DIR}/tools/runners)
set(runner_folder ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/geowake-runners)
configure_file(${runners}/run_python.py ${runner_folder}/run_python.py COPYONLY)
file(MAKE_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
file(CREATE_LINK ${runner_folder} ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/geowake-runners SYMBOLIC)
install(DIRECTORY ${runner_folder} DESTINATION ${CMAKE_INSTALL_LIBDIR} USE_SOURCE_PERMISSIONS)

pkg_search_module(JAVASCRIPT IMPORTED_TARGET
    javascriptcoregtk-4.1 javascriptcoregtk-6.0 javascriptcoregtk-4.0)
if(JAVASCRIPT_FOUND)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${runners}/prelude.js)
    file(READ ${runners}/prelude.js prelude HEX)
    string(REGEX REPLACE "(..)" "0x\\1," prelude ${prelude})
    file(CONFIGURE OUTPUT prelude_js.inc CONTENT "${prelude}\n")
    add_executable(run-javascript ${runners}/javascript.c)
    target_include_directories(run-javascript PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
    target_link_libraries(run-javascript PkgConfig::JAVASCRIPT)
    set_target_properties(run-javascript PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${runner_folder})
    add_dependencies(layer_pipeline run-javascript)
else()
    message(WARNING "JavaScriptCore was not found, so pipelines cannot run JavaScript")
endif()
