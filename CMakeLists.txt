cmake_minimum_required(VERSION 3.18)

file(STRINGS include/onnxc/version.h version_line REGEX "define ONNXC_VERSION \"")
string(REGEX MATCH "[0-9.]+" version "${version_line}")
project(onnxc VERSION ${version} DESCRIPTION "Compiler from ONNX models to standalone C" LANGUAGES C)

string(COMPARE EQUAL "${CMAKE_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}" is_top_level)
include(cmake/add_model.cmake)
if(CMAKE_CROSSCOMPILING AND NOT is_top_level)
  include(cmake/host_build.cmake)
  return()
endif()

if(is_top_level AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
option(ONNXC_WERROR "Treat warnings as errors" OFF)
option(ONNXC_SANITIZE "Build with ASan and UBSan" OFF)
option(ONNXC_TESTS "Build the tests, which need cmocka" OFF)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-Wall -Wextra -ffp-contract=off $<$<BOOL:${ONNXC_WERROR}>:-Werror>)
if(ONNXC_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()

find_program(PROTOC_C protoc-c REQUIRED)
find_library(PROTOBUF_C protobuf-c REQUIRED)
find_library(CJSON cjson REQUIRED)
find_library(SNDFILE sndfile REQUIRED)
find_library(STB stb REQUIRED)
find_library(ZIP zip REQUIRED)
find_library(CSV csv REQUIRED)
find_library(MD md REQUIRED)
find_library(TCC libtcc.a REQUIRED)

set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})

add_custom_command(OUTPUT ${generated}/onnx.pb-c.c ${generated}/onnx.pb-c.h
  COMMAND ${PROTOC_C} --c_out=${generated} onnx.proto
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/compiler/frontend
  DEPENDS compiler/frontend/onnx.proto VERBATIM)

# Templates and runtime pieces go inside the binary.
file(GLOB_RECURSE embedded CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} codegen/*.in compiler/*.in
  runtime_stub/*.h runtime_stub/*.in codegen/isa/vectors.h codegen/isa/integers.h codegen/isa/floats.h)
add_custom_command(OUTPUT ${generated}/embedded.c
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} "-DFILES=${embedded}"
          -DOUTPUT=${generated}/embedded.c -P ${PROJECT_SOURCE_DIR}/compiler/base/embed.cmake
  DEPENDS ${embedded} compiler/base/embed.cmake VERBATIM)

# Each compiler/decompose/ops/NAME.c defines NAME_ops, so a new family needs no other edit.
file(GLOB_RECURSE families CONFIGURE_DEPENDS compiler/decompose/ops/*.c)
list(TRANSFORM families REPLACE ".*/(.*)\\.c" "\\1_ops")
list(JOIN families "[], " declarations)
list(JOIN families ", " names)
file(CONFIGURE OUTPUT ${generated}/op_families.c CONTENT "#include \"decompose/core/decomposer.h\"
extern const OpRow ${declarations}[];
const OpRow *const op_families[] = {${names}, NULL};
")

# libtcc exports names such as `load` and `file`; all but its API are hidden.
add_custom_command(OUTPUT ${generated}/tcc.o
  COMMAND ${CMAKE_LINKER} -r --whole-archive ${TCC} -o ${generated}/tcc.o
  COMMAND ${CMAKE_OBJCOPY} -w -G tcc_* ${generated}/tcc.o
  DEPENDS ${TCC} VERBATIM)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS compiler/*.c codegen/*.c)
list(FILTER sources EXCLUDE REGEX "/compiler/cli/")
add_library(onnxc_core STATIC ${sources} ${generated}/onnx.pb-c.c ${generated}/embedded.c
  ${generated}/op_families.c ${generated}/tcc.o)
target_compile_definitions(onnxc_core PUBLIC _DEFAULT_SOURCE)
target_include_directories(onnxc_core PUBLIC . include compiler codegen)
target_include_directories(onnxc_core SYSTEM PUBLIC ${generated})
set(dependencies ${PROTOBUF_C} ${CJSON} ${SNDFILE} ${STB} ${ZIP} ${CSV} ${MD} m pthread ${CMAKE_DL_LIBS})
target_link_libraries(onnxc_core PUBLIC ${dependencies})

# The public library is the same code as one object, which exports only the API.
add_custom_command(OUTPUT ${generated}/onnxc.o
  COMMAND ${CMAKE_LINKER} -r --whole-archive $<TARGET_FILE:onnxc_core> -o ${generated}/onnxc.o
  COMMAND ${CMAKE_OBJCOPY} -w -G onnxc_* ${generated}/onnxc.o
  DEPENDS onnxc_core VERBATIM)
add_library(onnxc_library STATIC ${generated}/onnxc.o)
set_target_properties(onnxc_library PROPERTIES OUTPUT_NAME onnxc LINKER_LANGUAGE C)
target_include_directories(onnxc_library INTERFACE include)
target_link_libraries(onnxc_library INTERFACE ${dependencies})
add_library(onnxc::library ALIAS onnxc_library)

file(GLOB cli_sources CONFIGURE_DEPENDS compiler/cli/*.c)
add_executable(onnxc ${cli_sources})
target_compile_definitions(onnxc PRIVATE _DEFAULT_SOURCE)
target_link_libraries(onnxc PRIVATE onnxc::library)
add_executable(onnxc::program ALIAS onnxc)

if(is_top_level)
  include(cmake/package.cmake)
endif()

if(ONNXC_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
