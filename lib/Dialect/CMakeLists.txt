target_sources(topk-mlir PRIVATE
  Simt/IR/Simt.cpp
  Simt/Transforms/AllocateShared.cpp
  Simt/Transforms/ExpandStreams.cpp
  Simt/Transforms/HoistClears.cpp
  Simt/Transforms/InsertBarriers.cpp
  Simt/Transforms/MaterializeBuffers.cpp
  Simt/Utils/Sets.cpp
  Simt/Utils/Threads.cpp
  Topk/IR/Canonicalize.cpp
  Topk/IR/KernelVerifier.cpp
  Topk/IR/Lineage.cpp
  Topk/IR/TopkDialect.cpp
  Topk/IR/TopkOps.cpp
  Topk/Transforms/ExpandCutoffs.cpp
  Topk/Transforms/SetSchedule.cpp
  Topk/Transforms/SplitOnChip.cpp
  Topk/Utils/Emitter.cpp)
