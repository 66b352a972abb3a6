target_sources(topk-mlir PRIVATE
  SimtToNVVM/Expansions.cpp
  SimtToNVVM/MemoryPatterns.cpp
  SimtToNVVM/SimtToNVVM.cpp
  SimtToNVVM/Variables.cpp
  TopkToSimt/Buffer.cpp
  TopkToSimt/Estimate.cpp
  TopkToSimt/Histogram.cpp
  TopkToSimt/Locate.cpp
  TopkToSimt/Ranking.cpp
  TopkToSimt/SampleRanks.cpp
  TopkToSimt/Sink.cpp
  TopkToSimt/Sort.cpp
  TopkToSimt/Table.cpp
  TopkToSimt/TopkToSimt.cpp)
