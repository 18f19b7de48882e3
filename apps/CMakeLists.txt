# Builds the launcher `gr-qec`, and the program `decoding_server` with its systemd unit.
#
# In the build tree, the launcher uses the interpreter that `activate` puts on the path. Once
# installed, it uses the one that the module was built for, except under /usr, where a Debian
# package must use the system's. A wheel has an entry point instead of the launcher.
set(interpreter "/usr/bin/env python3")
set(to_packages ../python)
configure_file(gr-qec.in "${PROJECT_BINARY_DIR}/bin/gr-qec" @ONLY)
if(NOT SKBUILD)
    cmake_path(ABSOLUTE_PATH GR_PYTHON_DIR BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}" OUTPUT_VARIABLE packages)
    file(RELATIVE_PATH to_packages "${CMAKE_INSTALL_FULL_BINDIR}" "${packages}")
    set(interpreter "${Python_EXECUTABLE}")
    configure_file(gr-qec.in own/gr-qec @ONLY)
    set(interpreter "/usr/bin/python3")
    configure_file(gr-qec.in system/gr-qec @ONLY)
    install(CODE [[
        set(launcher own)
        if(CMAKE_INSTALL_PREFIX STREQUAL "/usr")
            set(launcher system)
        endif()
    ]])
    install(PROGRAMS "${CMAKE_CURRENT_BINARY_DIR}/\${launcher}/gr-qec" TYPE BIN)
endif()

add_executable(decoding_server decoding_server.cc)
target_link_libraries(decoding_server PRIVATE gnuradio-qec qec_headers)
file(RELATIVE_PATH to_library "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
set_target_properties(decoding_server PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin"
                                                 INSTALL_RPATH "$ORIGIN/${to_library}")
install(TARGETS decoding_server)

# The unit names the program by its full path, which is known only when it is installed.
if(NOT SKBUILD)
    install(CODE "
        set(bin \"${CMAKE_INSTALL_BINDIR}\")
        cmake_path(ABSOLUTE_PATH CMAKE_INSTALL_PREFIX OUTPUT_VARIABLE prefix)
        cmake_path(ABSOLUTE_PATH bin BASE_DIRECTORY \"\${prefix}\")
        configure_file(\"${CMAKE_CURRENT_SOURCE_DIR}/gr-qec-server.service.in\"
                       \"${CMAKE_CURRENT_BINARY_DIR}/gr-qec-server.service\" @ONLY)")
    install(FILES "${CMAKE_CURRENT_BINARY_DIR}/gr-qec-server.service" DESTINATION lib/systemd/system)
endif()
