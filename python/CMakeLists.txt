# Builds the extension module, and assembles the Python package in build/python/gnuradio/qec, which
# `activate` puts on the path.
set(package "${PROJECT_BINARY_DIR}/python/gnuradio/qec")
file(GLOB bindings CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" bindings/*.cc)
pybind11_add_module(qec_python NO_EXTRAS ${bindings})
compile_by_folder(qec_python)
target_link_libraries(qec_python PRIVATE gnuradio-qec gnuradio-qec-stress gnuradio-qec-pybind qec_headers)
target_compile_options(qec_python PRIVATE -O1)
target_compile_definitions(qec_python PRIVATE QEC_VERSION="${PROJECT_VERSION}")
set_target_properties(qec_python PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${package}")

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/qec" qec/*.py qec/py.typed)
foreach(source ${sources})
    configure_file("qec/${source}" "${package}/${source}" COPYONLY)
endforeach()
# mypy checks this copy, so a file that has left the sources must leave it too.
file(GLOB_RECURSE stale RELATIVE "${package}" "${package}/*.py")
list(REMOVE_ITEM stale ${sources})
foreach(file ${stale})
    file(REMOVE "${package}/${file}")
endforeach()

include("${PROJECT_SOURCE_DIR}/cmake/Stub.cmake")
add_type_stub(qec_stub qec_python "${PROJECT_BINARY_DIR}/python")

if(SKBUILD)
    # A wheel's other files go under the environment's prefix, whose lib/pythonX.Y has its packages.
    set(destination "${SKBUILD_PLATLIB_DIR}/gnuradio/qec")
    set(to_library ../../../..)
else()
    # Like other GNU Radio modules, this one goes where the interpreter looks under the prefix.
    execute_process(
        COMMAND "${Python_EXECUTABLE}" -c
                "import gnuradio, sys; print('lib/python%d.%d/' % sys.version_info[:2] + ('dist' if 'dist-packages' in gnuradio.__file__ else 'site') + '-packages', end='')"
        OUTPUT_VARIABLE site_packages)
    set(GR_PYTHON_DIR "${site_packages}" CACHE STRING "Where Python packages go, under the prefix")
    set(destination "${GR_PYTHON_DIR}/gnuradio/qec")
    cmake_path(ABSOLUTE_PATH destination BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}" OUTPUT_VARIABLE installed)
    file(RELATIVE_PATH to_library "${installed}" "${CMAKE_INSTALL_FULL_LIBDIR}")
endif()
set_target_properties(qec_python PROPERTIES INSTALL_RPATH "$ORIGIN/${to_library}")
install(TARGETS qec_python DESTINATION "${destination}")
install(FILES "${package}/qec_python.pyi" DESTINATION "${destination}")
install(DIRECTORY qec/ DESTINATION "${destination}" PATTERN __pycache__ EXCLUDE)
