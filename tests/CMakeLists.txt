find_library(CMOCKA cmocka REQUIRED)

file(GLOB unit_tests CONFIGURE_DEPENDS unit/test_*.c)
foreach(source IN LISTS unit_tests)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE onnxc_core ${CMOCKA})
  add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endforeach()

add_subdirectory(cases)

# Each fuzz target replays what it once found, and a few ordinary inputs.
set(model_inputs cases/traps/*/model.onnx cases/mnist_qdq_int8/model.onnx)
set(npy_inputs ../samples/*/*.npy)
set(templater_inputs ../codegen/kernels/*/*.in ../codegen/isa/*/*.in)
foreach(target model npy templater)
  file(GLOB inputs CONFIGURE_DEPENDS fuzz/regressions/${target}/* ${${target}_inputs})
  add_executable(replay_${target} fuzz/fuzz_${target}.c fuzz/replay.c)
  target_link_libraries(replay_${target} PRIVATE onnxc_core)
  add_test(NAME replay_${target} COMMAND replay_${target} ${inputs})
endforeach()
add_library(mutate_model OBJECT fuzz/mutate_model.c) # so that the linter knows its flags
target_link_libraries(mutate_model PRIVATE onnxc_core)
file(GLOB drivers CONFIGURE_DEPENDS reference/machines/*.c)
add_library(drive OBJECT ${drivers}) # likewise
target_compile_definitions(drive PRIVATE _DEFAULT_SOURCE MEASURE=1
  RESUME=1 GRAPH_START=1 GRAPH_END=2 FLASH_START=1 FLASH_END=2)
target_compile_options(drive PRIVATE -Wno-unused-parameter)
