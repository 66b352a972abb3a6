find_package(GTest REQUIRED)

add_subdirectory(Command)
add_subdirectory(Device)
add_subdirectory(Emulator)
add_subdirectory(Runtime)
