cmake_minimum_required(VERSION 3.15)
project(checksum CXX)

add_library(checksum MODULE checksum.cc)
set_target_properties(checksum PROPERTIES PREFIX "" SUFFIX ".node" CXX_STANDARD 17)

execute_process(COMMAND node -p "require('stanchion/include')" WORKING_DIRECTORY ${CMAKE_SOURCE_DIR} OUTPUT_VARIABLE STANCHION_INCLUDE OUTPUT_STRIP_TRAILING_WHITESPACE)
execute_process(COMMAND node -p "path.resolve(process.execPath, '../../include/node')" OUTPUT_VARIABLE NODE_INCLUDE OUTPUT_STRIP_TRAILING_WHITESPACE)
target_include_directories(checksum PRIVATE ${STANCHION_INCLUDE} ${NODE_INCLUDE})

if(APPLE)
  target_link_options(checksum PRIVATE -undefined dynamic_lookup)
endif()
