// Replaces NVVM intrinsics with hooks and plain instructions.

#include "Translate/Hooks.h"
#include "Translate/Translate.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/IntrinsicsNVPTX.h"

#include <cstddef>

using namespace llvm;

namespace topk::emulator {

std::optional<CopyOperands> matchAsyncCopy(Instruction &instruction) {
  auto *call = dyn_cast<IntrinsicInst>(&instruction);
  if (!call)
    return std::nullopt;
  auto copyOf = [&](uint32_t bytes) {
    Value *whole =
        ConstantInt::get(Type::getInt32Ty(call->getContext()), bytes);
    return CopyOperands{call->getArgOperand(0), call->getArgOperand(1),
                        call->arg_size() > 2 ? call->getArgOperand(2) : whole,
                        bytes};
  };
  switch (call->getIntrinsicID()) {
  case Intrinsic::nvvm_cp_async_ca_shared_global_4:
  case Intrinsic::nvvm_cp_async_ca_shared_global_4_s:
    return copyOf(4);
  case Intrinsic::nvvm_cp_async_ca_shared_global_8:
  case Intrinsic::nvvm_cp_async_ca_shared_global_8_s:
    return copyOf(8);
  case Intrinsic::nvvm_cp_async_ca_shared_global_16:
  case Intrinsic::nvvm_cp_async_ca_shared_global_16_s:
  case Intrinsic::nvvm_cp_async_cg_shared_global_16:
  case Intrinsic::nvvm_cp_async_cg_shared_global_16_s:
    return copyOf(16);
  default:
    return std::nullopt;
  }
}

namespace {

/// Emits the replacement of one call. Each `lower` function returns the call's
/// result, or any value if it has none; or null, if it does not know the call.
class CallLowering {
public:
  CallLowering(Hooks &hooks, IntrinsicInst &call) : b(hooks), call(call) {}

  Value *lower();

private:
  Value *lowerRegister();
  Value *lowerWarpOperation();
  Value *lowerBarrier();
  Value *lowerMemory();
  Value *lowerArithmetic();

  Value *operand(unsigned index) { return call.getArgOperand(index); }
  Value *read(size_t offset) { return b.readRegister(offset, b.getInt32Ty()); }
  const Site &site() { return addSite(b.kernel, call); }

  Value *warp(WarpOperation operation, auto lanes, auto value) {
    return b.call<&Wave::warpOperation>(site(), operation, lanes, value, 0, 0);
  }
  void converge() { warp(WarpOperation::Converge, kAllLanes, 0); }
  Value *shuffle(WarpOperation operation);
  Value *countInBlock(auto predicate);
  Value *permuteBytes();

  Hooks &b;
  IntrinsicInst &call;
};

} // namespace

Value *CallLowering::lower() {
  b.SetInsertPoint(&call);
  for (auto family :
       {&CallLowering::lowerRegister, &CallLowering::lowerWarpOperation,
        &CallLowering::lowerBarrier, &CallLowering::lowerMemory,
        &CallLowering::lowerArithmetic})
    if (Value *result = (this->*family)())
      return result;
  return nullptr;
}

Value *CallLowering::lowerRegister() {
  switch (call.getIntrinsicID()) {
  case Intrinsic::nvvm_read_ptx_sreg_tid_x:
    return read(offsetof(Registers, thread));
  case Intrinsic::nvvm_read_ptx_sreg_ntid_x:
    return read(offsetof(Registers, blockSize));
  case Intrinsic::nvvm_read_ptx_sreg_laneid:
    return read(offsetof(Registers, lane));
  case Intrinsic::nvvm_read_ptx_sreg_ctaid_x:
    return read(offsetof(Registers, block));
  case Intrinsic::nvvm_read_ptx_sreg_nctaid_x:
    return read(offsetof(Registers, blocks));
  case Intrinsic::nvvm_read_ptx_sreg_clusterid_x:
    return read(offsetof(Registers, cluster));
  case Intrinsic::nvvm_read_ptx_sreg_cluster_ctarank:
    return read(offsetof(Registers, rank));
  case Intrinsic::nvvm_read_ptx_sreg_cluster_nctarank:
    return read(offsetof(Registers, clusterSize));
  // Every launch is taken for the first, so that a failure can be replayed.
  case Intrinsic::nvvm_read_ptx_sreg_gridid:
    return b.getInt32(1);
  case Intrinsic::nvvm_read_ptx_sreg_envreg1:
    return read(offsetof(Registers, driverHigh));
  case Intrinsic::nvvm_read_ptx_sreg_envreg2:
    return read(offsetof(Registers, driverLow));
  default:
    return nullptr;
  }
}

Value *CallLowering::shuffle(WarpOperation operation) {
  Value *bits = b.CreateBitCast(operand(1), b.getInt32Ty());
  Value *result = b.call<&Wave::warpOperation>(site(), operation, operand(0),
                                               bits, operand(2), operand(3));
  return b.CreateBitCast(result, call.getType());
}

Value *CallLowering::lowerWarpOperation() {
  auto reduce = [&](WarpOperation operation) {
    return warp(operation, operand(1), operand(0));
  };
  auto ballot = [&](Value *predicate) {
    return warp(WarpOperation::Ballot, operand(0), predicate);
  };
  switch (call.getIntrinsicID()) {
  case Intrinsic::nvvm_shfl_sync_idx_i32:
  case Intrinsic::nvvm_shfl_sync_idx_f32:
    return shuffle(WarpOperation::ShuffleIndex);
  case Intrinsic::nvvm_shfl_sync_up_i32:
  case Intrinsic::nvvm_shfl_sync_up_f32:
    return shuffle(WarpOperation::ShuffleUp);
  case Intrinsic::nvvm_shfl_sync_down_i32:
  case Intrinsic::nvvm_shfl_sync_down_f32:
    return shuffle(WarpOperation::ShuffleDown);
  case Intrinsic::nvvm_shfl_sync_bfly_i32:
  case Intrinsic::nvvm_shfl_sync_bfly_f32:
    return shuffle(WarpOperation::ShuffleXor);
  case Intrinsic::nvvm_vote_ballot_sync:
    return ballot(operand(1));
  case Intrinsic::nvvm_vote_any_sync:
    return b.CreateIsNotNull(ballot(operand(1)));
  case Intrinsic::nvvm_vote_all_sync:
    return b.CreateIsNull(ballot(b.CreateNot(operand(1))));
  case Intrinsic::nvvm_match_any_sync_i32:
  case Intrinsic::nvvm_match_any_sync_i64:
    return warp(WarpOperation::Match, operand(0), operand(1));
  case Intrinsic::nvvm_redux_sync_add:
    return reduce(WarpOperation::Add);
  case Intrinsic::nvvm_redux_sync_min:
    return reduce(WarpOperation::Min);
  case Intrinsic::nvvm_redux_sync_max:
    return reduce(WarpOperation::Max);
  case Intrinsic::nvvm_redux_sync_umin:
    return reduce(WarpOperation::UMin);
  case Intrinsic::nvvm_redux_sync_umax:
    return reduce(WarpOperation::UMax);
  case Intrinsic::nvvm_redux_sync_and:
    return reduce(WarpOperation::And);
  case Intrinsic::nvvm_redux_sync_or:
    return reduce(WarpOperation::Or);
  case Intrinsic::nvvm_redux_sync_xor:
    return reduce(WarpOperation::Xor);
  default:
    return nullptr;
  }
}

Value *CallLowering::countInBlock(auto predicate) {
  // All threads must meet at the same instruction, so the barrier's number
  // makes no difference unless it varies between them.
  if (!isa<ConstantInt>(operand(0)))
    b.refuse(call, "a barrier whose number is not a constant");
  return b.call<&Wave::blockBarrier>(site(), predicate);
}

Value *CallLowering::lowerBarrier() {
  switch (call.getIntrinsicID()) {
  case Intrinsic::nvvm_bar_warp_sync:
    return warp(WarpOperation::Barrier, operand(0), 0);
  case Intrinsic::nvvm_barrier_cta_sync_aligned_all:
    return countInBlock(0);
  case Intrinsic::nvvm_barrier_cta_red_popc_aligned_all:
    return countInBlock(operand(1));
  case Intrinsic::nvvm_barrier_cta_red_or_aligned_all:
    return b.CreateIsNotNull(countInBlock(operand(1)));
  case Intrinsic::nvvm_barrier_cta_red_and_aligned_all:
    return b.CreateIsNull(countInBlock(b.CreateNot(operand(1))));
  case Intrinsic::nvvm_fence_release_sync_restrict_space_cta_scope_cluster:
    return b.call<&Wave::sharedFence>(site());
  case Intrinsic::nvvm_barrier_cluster_arrive_aligned:
    converge();
    [[fallthrough]];
  case Intrinsic::nvvm_barrier_cluster_arrive:
    return b.call<&Wave::clusterArrive>(site(), /*releases=*/true);
  case Intrinsic::nvvm_barrier_cluster_arrive_relaxed_aligned:
    converge();
    [[fallthrough]];
  case Intrinsic::nvvm_barrier_cluster_arrive_relaxed:
    return b.call<&Wave::clusterArrive>(site(), /*releases=*/false);
  case Intrinsic::nvvm_barrier_cluster_wait_aligned:
    converge();
    [[fallthrough]];
  case Intrinsic::nvvm_barrier_cluster_wait:
    return b.call<&Wave::clusterWait>(site());
  case Intrinsic::nvvm_griddepcontrol_wait:
    return b.call<&Wave::waitForGrid>(site());
  case Intrinsic::nvvm_griddepcontrol_launch_dependents:
    // A hint: the next kernel may always start later.
    return &call;
  default:
    return nullptr;
  }
}

Value *CallLowering::lowerMemory() {
  if (std::optional<CopyOperands> copy = matchAsyncCopy(call))
    return b.call<&Wave::startCopy>(
        addAccessSite(b.kernel, call, AccessKind::Write, copy->destination,
                      Align(copy->bytes), copy->bytes),
        copy->destination, copy->source, copy->bytes, copy->sourceBytes);

  switch (call.getIntrinsicID()) {
  case Intrinsic::nvvm_cp_async_commit_group:
    return b.call<&Wave::commitCopies>(site());
  case Intrinsic::nvvm_cp_async_wait_group:
    return b.call<&Wave::waitForCopies>(site(), operand(0));
  case Intrinsic::nvvm_cp_async_wait_all:
    b.call<&Wave::commitCopies>(site());
    return b.call<&Wave::waitForCopies>(site(), 0);
  case Intrinsic::nvvm_cp_async_bulk_prefetch_L2:
    // A hint, and the emulator has no cache.
    return &call;
  case Intrinsic::nvvm_mapa_shared_cluster: {
    // A bad rank is a fault only once the address is used.
    Value *blocks = b.CreateSub(operand(1), read(offsetof(Registers, rank)));
    Value *distance = b.CreateMul(b.CreateSExt(blocks, b.getInt64Ty()),
                                  b.getInt64(kSharedStride));
    return b.castPointer(b.CreatePtrAdd(operand(0), distance), call.getType());
  }
  default:
    return nullptr;
  }
}

/// Each nibble of the selector picks one of eight bytes. Its top bit asks for
/// that byte's sign instead.
Value *CallLowering::permuteBytes() {
  Type *wide = b.getInt64Ty();
  Value *bytes = b.CreateOr(b.CreateZExt(operand(0), wide),
                            b.CreateShl(b.CreateZExt(operand(1), wide), 32));
  Value *result = b.getInt32(0);
  for (uint64_t i = 0; i < 4; ++i) {
    Value *nibble = b.CreateLShr(operand(2), 4 * i);
    Value *shift = b.CreateZExt(b.CreateShl(b.CreateAnd(nibble, 7), 3), wide);
    Value *byte = b.CreateTrunc(b.CreateLShr(bytes, shift), b.getInt8Ty());
    byte = b.CreateSelect(b.CreateIsNull(b.CreateAnd(nibble, 8)), byte,
                          b.CreateAShr(byte, 7));
    result = b.CreateOr(result,
                        b.CreateShl(b.CreateZExt(byte, b.getInt32Ty()), 8 * i));
  }
  return result;
}

Value *CallLowering::lowerArithmetic() {
  Type *type = call.getType();
  auto flush = [&](Value *x) {
    return b.CreateSelect(b.createIsFPClass(x, fcSubnormal),
                          b.CreateCopySign(ConstantFP::get(type, 0.0), x), x);
  };
  switch (call.getIntrinsicID()) {
  case Intrinsic::nvvm_prmt:
    return permuteBytes();
  case Intrinsic::nvvm_saturate_f: {
    // NaN fails the first comparison, and so becomes 0.
    Value *zero = ConstantFP::get(type, 0.0);
    Value *one = ConstantFP::get(type, 1.0);
    Value *value =
        b.CreateSelect(b.CreateFCmpOGT(operand(0), zero), operand(0), zero);
    return b.CreateSelect(b.CreateFCmpOLT(value, one), value, one);
  }
  case Intrinsic::nvvm_rcp_approx_ftz_f:
    // The exact quotient is one of the estimates that the hardware may give.
    return flush(b.CreateFDiv(ConstantFP::get(type, 1.0), flush(operand(0))));
  case Intrinsic::nvvm_ex2_approx_ftz: {
    // This errs by nearly all that `topk.estimate_exp2` allows, up or down by
    // the operand's last bit, so that tests find programs that count on more.
    constexpr double kError = 0x1.8p-21;
    Value *isOdd = b.CreateTrunc(b.CreateBitCast(operand(0), b.getInt32Ty()),
                                 b.getInt1Ty());
    return flush(
        b.CreateFMul(b.CreateUnaryIntrinsic(Intrinsic::exp2, operand(0)),
                     b.CreateSelect(isOdd, ConstantFP::get(type, 1 + kError),
                                    ConstantFP::get(type, 1 - kError))));
  }
  case Intrinsic::nvvm_fmin_nan_xorsign_abs_f: {
    auto size = [&](unsigned i) {
      return b.CreateUnaryIntrinsic(Intrinsic::fabs, operand(i));
    };
    auto unit = [&](unsigned i) {
      return b.CreateCopySign(ConstantFP::get(type, 1.0), operand(i));
    };
    return b.CreateCopySign(b.CreateMinimum(size(0), size(1)),
                            b.CreateFMul(unit(0), unit(1)));
  }
  case Intrinsic::nvvm_mulhi_ui: {
    Value *product = b.CreateMul(b.CreateZExt(operand(0), b.getInt64Ty()),
                                 b.CreateZExt(operand(1), b.getInt64Ty()));
    return b.CreateTrunc(b.CreateLShr(product, 32), type);
  }
  case Intrinsic::trap:
  case Intrinsic::debugtrap:
    return b.call<&Wave::trapIf>(site(), Trap::Explicit, true);
  default:
    return nullptr;
  }
}

/// Whether the host's back end can compile the call, and the checker sees all
/// that it does to memory.
static bool isPortable(const IntrinsicInst &call) {
  return !call.getCalledFunction()->isTargetIntrinsic() &&
         (call.onlyAccessesInaccessibleMemory() || isa<MemIntrinsic>(call) ||
          call.isAssumeLikeIntrinsic());
}

void lowerIntrinsics(Hooks &hooks) {
  // Replace the calls last, so that every site can trace its address.
  SmallVector<std::pair<IntrinsicInst *, Value *>> replacements;
  for (Instruction &instruction : instructions(hooks.body)) {
    auto *call = dyn_cast<IntrinsicInst>(&instruction);
    if (!call)
      continue;
    if (Value *result = CallLowering(hooks, *call).lower())
      replacements.emplace_back(call, result);
    else if (!isPortable(*call))
      hooks.refuse(*call,
                   "the intrinsic " + call->getCalledFunction()->getName());
  }
  for (auto [call, result] : replacements) {
    if (!call->getType()->isVoidTy())
      call->replaceAllUsesWith(result);
    call->eraseFromParent();
  }
}

} // namespace topk::emulator
