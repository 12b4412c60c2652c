# Firmware that spots words, for QEMU's mps2-an386. Configure with ../firmware/cortex-m4.cmake.
cmake_minimum_required(VERSION 3.18)
project(spotter_firmware C)
find_package(onnxc REQUIRED)

onnxc_add_model(spotter MODEL spotter.onnx OPTIONS --target cortex-m4 --stream pcm:1=160)

add_executable(spotter.elf main.c ../firmware/startup.c)
target_link_libraries(spotter.elf PRIVATE spotter)
target_link_options(spotter.elf PRIVATE
  -T${PROJECT_SOURCE_DIR}/../firmware/link.ld -nostartfiles --specs=nano.specs --specs=rdimon.specs
  -Wl,--gc-sections)

add_custom_target(run WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  COMMAND qemu-system-arm -M mps2-an386 -display none -serial null -monitor none -nic none
          -semihosting -kernel $<TARGET_FILE:spotter.elf>)
