# Builds the extension modules, and assembles the packages gr_qec and gnuradio.qec in build/python,
# which `activate` puts on the path.
set(root "${PROJECT_BINARY_DIR}/python")

if(SKBUILD)
    # A wheel's other files go under the environment's prefix, whose lib/pythonX.Y has its packages.
    set(packages "${SKBUILD_PLATLIB_DIR}")
    set(packages_to_library ../..)
else()
    # Like other GNU Radio modules, this one goes where the interpreter looks under the prefix.
    execute_process(
        COMMAND "${Python_EXECUTABLE}" -c
                "import gnuradio, sys; print('lib/python%d.%d/' % sys.version_info[:2] + ('dist' if 'dist-packages' in gnuradio.__file__ else 'site') + '-packages', end='')"
        OUTPUT_VARIABLE site_packages)
    set(GR_PYTHON_DIR "${site_packages}" CACHE STRING "Where Python packages go, under the prefix")
    set(packages "${GR_PYTHON_DIR}")
    cmake_path(ABSOLUTE_PATH packages BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}" OUTPUT_VARIABLE installed)
    file(RELATIVE_PATH packages_to_library "${installed}" "${CMAKE_INSTALL_FULL_LIBDIR}")
endif()

# Adds the package at `path`, with the Python files of one folder, and an extension module that is
# compiled from another.
function(add_package path python_folder module bindings_folder)
    file(GLOB bindings CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" ${bindings_folder}/*.cc)
    pybind11_add_module(${module} NO_EXTRAS ${bindings})
    compile_by_folder(${module})
    target_link_libraries(${module} PRIVATE qec_headers)
    target_compile_options(${module} PRIVATE -O1)
    set_target_properties(${module} PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${root}/${path}")

    file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/${python_folder}"
         ${python_folder}/*.py ${python_folder}/py.typed)
    foreach(source ${sources})
        configure_file("${python_folder}/${source}" "${root}/${path}/${source}" COPYONLY)
    endforeach()
    # mypy checks this copy, so a file that has left the sources must leave it too.
    file(GLOB_RECURSE stale RELATIVE "${root}/${path}" "${root}/${path}/*.py")
    list(REMOVE_ITEM stale ${sources})
    foreach(file ${stale})
        file(REMOVE "${root}/${path}/${file}")
    endforeach()

    install(TARGETS ${module} DESTINATION "${packages}/${path}")
    install(FILES "${root}/${path}/${module}.pyi" DESTINATION "${packages}/${path}")
    install(DIRECTORY ${python_folder}/ DESTINATION "${packages}/${path}" PATTERN __pycache__ EXCLUDE)
endfunction()

include("${PROJECT_SOURCE_DIR}/cmake/Stub.cmake")
add_package(gr_qec gr_qec _native bindings/native)
target_compile_definitions(_native PRIVATE QEC_VERSION="${PROJECT_VERSION}"
                                           QEC_WITH_GNURADIO=$<BOOL:${QEC_WITH_GNURADIO}>)
if(QEC_WITH_GNURADIO)
    # Both modules use the one library, so a process has one registry of decoders and of devices.
    add_package(gnuradio/qec qec qec_python bindings)
    target_link_libraries(_native PRIVATE gnuradio-qec gnuradio-qec-pybind)
    target_link_libraries(qec_python PRIVATE gnuradio-qec gnuradio-qec-stress gnuradio-qec-pybind)
    set_target_properties(_native PROPERTIES INSTALL_RPATH "$ORIGIN/../${packages_to_library}")
    set_target_properties(qec_python PROPERTIES INSTALL_RPATH "$ORIGIN/../../${packages_to_library}")
    add_type_stubs(qec_stub "${root}" gr_qec._native gnuradio.qec.qec_python)
else()
    # The module holds the library's layers itself. It finds NVRTC where the extra `cuda` puts it.
    target_link_libraries(_native PRIVATE qec_gpu qec_decoding)
    target_link_options(_native PRIVATE LINKER:--exclude-libs,ALL)
    set_target_properties(_native PROPERTIES INSTALL_RPATH "$ORIGIN/../nvidia/cu13/lib")
    add_type_stubs(qec_stub "${root}" gr_qec._native)
endif()
