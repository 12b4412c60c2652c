# What `cmake --install` and `cpack -G DEB` deliver. An installed tree can be moved. The CMake
# package is under share/, which a project that cross-compiles searches too.
include(CMakePackageConfigHelpers)

function(write_package folder program library headers)
  configure_file(cmake/onnxc-config.cmake.in "${folder}/onnxc-config.cmake" @ONLY)
  configure_file(cmake/add_model.cmake "${folder}/add_model.cmake" COPYONLY)
  write_basic_package_version_file("${folder}/onnxc-config-version.cmake"
    COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
endfunction()

# The build folder is a package as well, so that nothing needs installing.
write_package("${PROJECT_BINARY_DIR}" "${PROJECT_BINARY_DIR}/onnxc"
  "${PROJECT_BINARY_DIR}/libonnxc.a" "${PROJECT_SOURCE_DIR}/include")
set(prefix "\${CMAKE_CURRENT_LIST_DIR}/../../..")
write_package("${generated}/package" "${prefix}/bin/onnxc" "${prefix}/lib/libonnxc.a"
  "${prefix}/include")
configure_file(cmake/onnxc.pc.in "${generated}/onnxc.pc" @ONLY)

add_custom_command(OUTPUT onnxc.1 COMMAND onnxc --man > onnxc.1 DEPENDS onnxc)
add_custom_target(onnxc_manual ALL DEPENDS onnxc.1)

install(TARGETS onnxc DESTINATION bin)
install(TARGETS onnxc_library DESTINATION lib)
install(PROGRAMS tools/make_case.py DESTINATION bin RENAME onnxc-make-case)
install(DIRECTORY include/onnxc DESTINATION include)
install(FILES "${generated}/onnxc.pc" DESTINATION lib/pkgconfig)
install(DIRECTORY "${generated}/package/" DESTINATION share/cmake/onnxc)
install(FILES "${PROJECT_BINARY_DIR}/onnxc.1" DESTINATION share/man/man1)
install(FILES README.md DESTINATION share/doc/onnxc)
install(DIRECTORY docs samples DESTINATION share/doc/onnxc)

# The notices of what is linked statically. The texts are those of the system that gave libtcc.
execute_process(COMMAND dpkg-query --show "--showformat==\${source:Version}" libtcc-dev
  OUTPUT_VARIABLE tcc_version ERROR_QUIET)
configure_file(cmake/notices.txt "${generated}/copyright" @ONLY)
install(FILES "${generated}/copyright" DESTINATION share/doc/onnxc)
install(FILES /usr/share/doc/libtcc-dev/copyright /usr/share/common-licenses/LGPL-2.1
  DESTINATION share/doc/onnxc/libtcc OPTIONAL)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The onnxc maintainers")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "onnxc turns an ONNX model into C99 that needs no runtime, heap or operating\nsystem, and tests that C in memory or on an emulated microcontroller.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS # to link the library
  "libprotobuf-c-dev, libcjson-dev, libsndfile1-dev, libstb-dev, libzip-dev, libcsv-dev, libmd-dev")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "gcc-arm-none-eabi, libnewlib-arm-none-eabi, qemu-system-arm")
include(CPack)
