foreach(name commands links)
  add_test(NAME manual.${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.sh ${PROJECT_BINARY_DIR})
  set_tests_properties(manual.${name} PROPERTIES LABELS manual_test TIMEOUT 900)
endforeach()
