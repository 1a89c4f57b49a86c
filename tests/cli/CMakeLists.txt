foreach(name test_advise test_arguments test_causes test_comparing test_docs test_explain
             test_fast test_fast_recordings test_formats test_gallery test_merge test_model test_page test_page_data
             test_recordings test_released test_reports test_rough_advice test_tensors test_text)
  python_test(${name} cli)
  set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT "${COMMAND_KEEPS_ITS_MEMORY}")
endforeach()
if(BUILD_GPU_PROGRAMS)
  python_test(test_package cli)
endif()
