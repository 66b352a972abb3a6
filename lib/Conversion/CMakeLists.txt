target_sources(topk-mlir PRIVATE
  SimtToNVVM/Expansions.cpp
  SimtToNVVM/Grid.cpp
  SimtToNVVM/MemoryPatterns.cpp
  SimtToNVVM/SimtToNVVM.cpp
  SimtToNVVM/Variables.cpp
  TopkToSimt/Buffer.cpp
  TopkToSimt/Consumers.cpp
  TopkToSimt/Estimate.cpp
  TopkToSimt/Group.cpp
  TopkToSimt/Locate.cpp
  TopkToSimt/SampleRanks.cpp
  TopkToSimt/Table.cpp
  TopkToSimt/TopkToSimt.cpp)
