# Debian strips the copy of GoogleTest that fmt's tests bundle. This builds one that is put back in test/gtest.
add_library(gtest STATIC googletest/src/gtest-all.cc googlemock/src/gmock-all.cc)
target_include_directories(gtest SYSTEM PUBLIC googletest/include googlemock/include PRIVATE googletest googlemock)
find_package(Threads REQUIRED)
target_link_libraries(gtest Threads::Threads)
