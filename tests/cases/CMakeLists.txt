# The label `targets` marks the slow tests: `ctest -LE targets` leaves them out.
set(onnxc $<TARGET_FILE:onnxc>)
set(here ${CMAKE_CURRENT_SOURCE_DIR})

function(find_folders result file)
  list(TRANSFORM ARGN APPEND /${file})
  file(GLOB found CONFIGURE_DEPENDS ${ARGN})
  list(TRANSFORM found REPLACE "/${file}$" "")
  set(${result} ${found} PARENT_SCOPE)
endfunction()

function(add_target_test name target options)
  add_test(NAME ${name} COMMAND ${here}/check-target ${onnxc} ${target} ${ARGN})
  set_tests_properties(${name} PROPERTIES
    LABELS targets SKIP_RETURN_CODE 77 ENVIRONMENT "OPTIONS=${options}")
endfunction()

find_folders(cases model.onnx * traps/* faults/*)
add_test(NAME cases_libtcc COMMAND onnxc verify ${cases})

# Between them, these reach each family of kernels: integer, float and vector.
set(kernel_cases resnet_int8 mobile_int8 mlp_dynamic_int8 mlp_int4_blocked torch_mnist_cnn vit_tiny
                 bf16_mlp)
list(TRANSFORM kernel_cases PREPEND ${here}/)
foreach(target generic native simd128 x86-avx2 x86-avx2+vnni x86-avx512 x86-avx512+novnni
               x86-avx512+bf16 aarch64 cortex-m0 cortex-m4 cortex-m7 cortex-m33 cortex-m55 rv32imc)
  add_test(NAME twins_${target} COMMAND onnxc verify --target ${target} --io-in-arena ${cases})
  foreach(goal ram flash)
    add_test(NAME twins_${target}_${goal}
             COMMAND onnxc verify --target ${target} --optimize ${goal} ${kernel_cases})
    set_tests_properties(twins_${target}_${goal} PROPERTIES LABELS targets)
  endforeach()
  set_tests_properties(twins_${target} PROPERTIES LABELS targets)
  add_target_test(kernels_${target} ${target} "" ${kernel_cases})
endforeach()

# The answers of each device case's first build. tests/check.py runs the rest, with their ceilings.
find_folders(device_cases device.json device/*)
foreach(folder IN LISTS device_cases)
  get_filename_component(name ${folder} NAME)
  file(READ ${folder}/device.json builds)
  string(REGEX MATCH "\"cpu\": \"([^\"]*)" found "${builds}")
  set(target ${CMAKE_MATCH_1})
  string(REGEX MATCH "\"options\": \"([^\"]*)" found "${builds}")
  add_target_test(device_${name} ${target} "${CMAKE_MATCH_1}" ${folder})
endforeach()

if(NOT ONNXC_SANITIZE) # ASan reserves far more address space
  set(most_kibibytes 1048576)
endif()
find_folders(refused expect.txt refused/*)
foreach(folder IN LISTS refused)
  get_filename_component(name ${folder} NAME)
  add_test(NAME refused_${name} COMMAND ${here}/check-refusal ${onnxc} ${folder} ${most_kibibytes})
endforeach()
