set(GPUFARM_SANITIZE "" CACHE STRING "What to give -fsanitize; needs clang")

# In every build with tests, so that it is linted.
if(GPUFARM_TESTS)
  add_library(gpufarm_sanitizer_hooks OBJECT EXCLUDE_FROM_ALL tests/sanitizers/hooks.cc)
  target_compile_options(gpufarm_sanitizer_hooks PRIVATE -fno-sanitize=all)
endif()
if(NOT GPUFARM_SANITIZE)
  return()
endif()

# A sanitizer's runtime is in the program, so a library that others load cannot count on it.
set(type $<TARGET_PROPERTY:TYPE>)
set(ours $<NOT:$<OR:$<STREQUAL:${type},MODULE_LIBRARY>,$<STREQUAL:${type},SHARED_LIBRARY>>>)
set(sanitize $<${ours}:-fsanitize=${GPUFARM_SANITIZE}>)

add_compile_options(
  "$<$<COMPILE_LANGUAGE:CXX>:-gline-tables-only;-fno-sanitize-recover=all;${sanitize}>")
add_link_options($<$<LINK_LANGUAGE:CXX>:${sanitize}>)

target_link_libraries(gpufarm_settings INTERFACE
  $<$<STREQUAL:${type},EXECUTABLE>:$<TARGET_OBJECTS:gpufarm_sanitizer_hooks>>)
