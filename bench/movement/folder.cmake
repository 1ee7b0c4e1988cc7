if(GEOWAKE_PYTHON)
    add_dependencies(bench-movement python_module)
endif()
