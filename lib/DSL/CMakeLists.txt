target_sources(topk-mlir PRIVATE Arguments.cpp Recorder.cpp Scalars.cpp Sets.cpp
               Tables.cpp Totals.cpp)
