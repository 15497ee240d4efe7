// Rewrites what LLVM 22's SPIR-V back end would refuse or get wrong.

#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/Analysis/Utils/Local.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/ReplaceConstant.h>

#include "compiler_core/opencl_c/built_in_call.h"
#include "compiler_core/opencl_c/compile.h"
#include "compiler_core/support/refusal.h"

namespace kiln::opencl_c {
namespace {

void replace(llvm::Instruction& old, llvm::Value* value) {
  if (!old.use_empty()) old.replaceAllUsesWith(value);
  old.eraseFromParent();
}

std::string mangle_float(const llvm::Type* type) {
  const llvm::Type* scalar = type->getScalarType();
  const std::string name = scalar->isHalfTy() ? "Dh" : scalar->isFloatTy() ? "f" : "d";
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(type);
  return vector ? "Dv" + std::to_string(vector->getNumElements()) + "_" + name : name;
}

// The back end would split it, and so lose the permission to fuse that mad carries.
llvm::Value* lower_multiply_add(BuiltInCall& call) {
  if (!call.name().starts_with("llvm.fmuladd")) return nullptr;
  const std::string type = mangle_float(call.type());
  return call.call_other("_Z3mad" + type + type + type, call.type(), call.arguments());
}

// One exponent for a whole vector.
llvm::Value* lower_ldexp(BuiltInCall& call) {
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(call.type());
  if (call.name() != "ldexp" || !vector || call.argument(1)->getType()->isVectorTy())
    return nullptr;
  const unsigned width = vector->getNumElements();
  return call.call_other(
      "_Z5ldexp" + mangle_float(vector) + "Dv" + std::to_string(width) + "_i", call.type(),
      {call.argument(0), call.builder().CreateVectorSplat(width, call.argument(1))});
}

llvm::Value* lower_image_function(BuiltInCall& call) {
  // OpenCL C numbers these from CLK_R and CLK_SNORM_INT8, and SPIR-V from zero.
  constexpr uint32_t kFirstOrder = 0x10b0;
  constexpr uint32_t kFirstDataType = 0x10d0;
  llvm::IRBuilder<>& builder = call.builder();
  const auto query = [&](spv::Op op, uint32_t first) {
    return builder.CreateAdd(call.emit({op}, call.type(), call.argument(0)),
                             builder.getInt32(first));
  };
  if (call.name() == "get_image_channel_order")
    return query(spv::Op::OpImageQueryOrder, kFirstOrder);
  if (call.name() == "get_image_channel_data_type")
    return query(spv::Op::OpImageQueryFormat, kFirstDataType);
  if (call.name() != "read_imageh") return nullptr;
  std::string symbol = call.symbol();
  symbol.replace(symbol.find(call.name()), call.name().size(), "read_imagef");
  llvm::Type* const floats = call.type()->getWithNewType(builder.getFloatTy());
  return builder.CreateFPTrunc(call.call_other(symbol, floats, call.arguments()), call.type());
}

llvm::Value* lower_any_or_all(BuiltInCall& call) {
  if (call.name() != "any" && call.name() != "all") return nullptr;
  llvm::Value* signs = call.builder().CreateIsNeg(call.argument(0));
  if (signs->getType()->isVectorTy()) {
    signs = call.emit({call.name() == "any" ? spv::Op::OpAny : spv::Op::OpAll},
                      call.builder().getInt1Ty(), signs);
  }
  return call.builder().CreateZExt(signs, call.type());
}

llvm::Value* lower_pointer_query(BuiltInCall& call) {
  using enum spv::StorageClass;
  constexpr unsigned kLocalAddressSpace = 3;
  constexpr uint32_t kLocalFence = 1;
  constexpr uint32_t kGlobalFence = 2;
  const auto cast = [&](spv::StorageClass storage, llvm::Type* type) {
    return call.emit({.op = spv::Op::OpGenericCastToPtrExplicit, .storage = storage}, type,
                     call.argument(0));
  };
  if (call.name() == "__to_global") return cast(CrossWorkgroup, call.type());
  if (call.name() == "__to_local") return cast(Workgroup, call.type());
  if (call.name() == "__to_private") return cast(Function, call.type());
  if (call.name() != "get_fence") return nullptr;
  llvm::IRBuilder<>& builder = call.builder();
  llvm::Value* const local = cast(Workgroup, builder.getPtrTy(kLocalAddressSpace));
  return builder.CreateSelect(builder.CreateIsNull(local), builder.getInt32(kGlobalFence),
                              builder.getInt32(kLocalFence));
}

// The back end takes vloada_half3 for vload_half3, whose offset counts in threes and not in fours.
void fold_aligned_offset(llvm::CallInst& call, BuiltInCall& built_in) {
  if (built_in.name() != "vloada_half3") return;
  llvm::IRBuilder<>& builder = built_in.builder();
  call.setArgOperand(1, builder.CreateInBoundsGEP(builder.getHalfTy(), call.getArgOperand(1),
                                                  builder.CreateShl(call.getArgOperand(0), 2)));
  call.setArgOperand(0, builder.getInt64(0));
}

// The back end takes a pointer to an array's first element for one to the array. A step of zero
// elements tells it their type.
void mark_pointees(llvm::CallInst& call, BuiltInCall& built_in) {
  llvm::IRBuilder<>& builder = built_in.builder();
  for (unsigned i = 0; i < call.arg_size(); ++i) {
    if (llvm::Type* pointee = built_in.pointee(i)) {
      call.setArgOperand(i, builder.Insert(llvm::GetElementPtrInst::CreateInBounds(
                                pointee, call.getArgOperand(i), builder.getInt64(0))));
    }
  }
}

// The back end gives the destination's alignment for both sides.
void share_alignment(llvm::MemTransferInst& copy) {
  const llvm::Align both =
      std::min(copy.getDestAlign().valueOrOne(), copy.getSourceAlign().valueOrOne());
  copy.setDestAlignment(both);
  copy.setSourceAlignment(both);
}

// The program's own functions may have any name, but theirs are not mangled.
bool is_built_in(const llvm::Function* function) {
  return function && function->isDeclaration() && !function->arg_empty() &&
         (function->isIntrinsic() || function->getName().starts_with("_"));
}

void rewrite_call(llvm::CallInst& call, StandIns& stand_ins) {
  if (!is_built_in(call.getCalledFunction())) return;
  switch (call.getIntrinsicID()) {
    case llvm::Intrinsic::expect: return replace(call, call.getArgOperand(0));
    case llvm::Intrinsic::assume:
    case llvm::Intrinsic::experimental_noalias_scope_decl: return replace(call, nullptr);
    default: break;
  }
  if (auto* copy = llvm::dyn_cast<llvm::MemTransferInst>(&call)) return share_alignment(*copy);
  BuiltInCall built_in(call, stand_ins);
  for (const auto lower :
       {lower_multiply_add, lower_conversion, lower_barrier, lower_atomic, lower_any_or_all,
        lower_pointer_query, lower_ldexp, lower_image_function}) {
    if (llvm::Value* value = lower(built_in)) return replace(call, value);
  }
  fold_aligned_offset(call, built_in);
  mark_pointees(call, built_in);
}

// Only those of initialisers are left, which `mend` knows to be offsets in bytes.
void expand_constant_addresses(llvm::Module& module) {
  std::vector<llvm::Constant*> variables;
  for (llvm::GlobalVariable& variable : module.globals()) variables.push_back(&variable);
  llvm::convertUsersOfConstantsToInstructions(variables);
}

// The same bytes, with no array too long for one SPIR-V instruction.
llvm::Constant* split_long_arrays(llvm::Constant* whole) {
  constexpr size_t kLongest = 1 << 15;
  if (!llvm::isa<llvm::ConstantArray, llvm::ConstantDataArray, llvm::ConstantStruct>(whole))
    return whole;
  std::vector<llvm::Constant*> parts;
  bool has_changed = false;
  while (llvm::Constant* part = whole->getAggregateElement(parts.size())) {
    parts.push_back(split_long_arrays(part));
    has_changed |= parts.back() != part;
  }
  const auto* structure = llvm::dyn_cast<llvm::StructType>(whole->getType());
  if (has_changed) return llvm::ConstantStruct::getAnon(parts, structure && structure->isPacked());
  if (structure || parts.size() <= kLongest) return whole;

  std::vector<llvm::Constant*> pieces;
  for (size_t first = 0; first < parts.size(); first += kLongest) {
    const auto piece = llvm::ArrayRef(parts).drop_front(first).take_front(kLongest);
    pieces.push_back(
        llvm::ConstantArray::get(llvm::ArrayType::get(piece[0]->getType(), piece.size()), piece));
  }
  return llvm::ConstantStruct::getAnon(pieces);
}

void split_long_initialisers(llvm::Module& module) {
  for (llvm::GlobalVariable& variable : module.globals()) {
    if (variable.hasInitializer())
      variable.replaceInitializer(split_long_arrays(variable.getInitializer()));
  }
}

bool has_empty_array(const llvm::Type* type) {
  return (type->isArrayTy() && type->getArrayNumElements() == 0) ||
         llvm::any_of(type->subtypes(), has_empty_array);
}

// SPIR-V has no type for a struct that ends in a flexible array.
void avoid_empty_array(llvm::GetElementPtrInst& address) {
  if (!has_empty_array(address.getSourceElementType())) return;
  llvm::IRBuilder<> builder(&address);
  llvm::Value* const offset = llvm::emitGEPOffset(&builder, address.getDataLayout(), &address);
  replace(address, builder.Insert(llvm::GetElementPtrInst::Create(
                       builder.getInt8Ty(), address.getPointerOperand(), offset)));
}

// The back end merges a truncation with an extension that follows, and loses the types on the way.
void hide_truncations(llvm::Function& function, StandIns& stand_ins) {
  for (llvm::Instruction& each : llvm::make_early_inc_range(llvm::instructions(function))) {
    if (!llvm::isa<llvm::TruncInst>(each) || each.getType()->isIntOrIntVectorTy(1)) continue;
    Emitter emitter(each, stand_ins);
    replace(each, emitter.emit({spv::Op::OpUConvert}, each.getType(), each.getOperand(0)));
  }
}

// SROA leaves casts of constants inside vectors, which the back end crashes on.
void fold_constant_vectors(llvm::Instruction& user) {
  for (llvm::Use& operand : user.operands()) {
    const auto* constant = llvm::dyn_cast<llvm::Constant>(operand);
    if (constant && !constant->getType()->isPointerTy())
      operand = llvm::ConstantFoldConstant(constant, user.getDataLayout());
  }
}

void replace_null_events(llvm::Instruction& user, StandIns& stand_ins) {
  for (llvm::Use& operand : user.operands()) {
    if (!llvm::isa<llvm::Constant>(operand) || !operand->getType()->isTargetExtTy() ||
        operand->getType()->getTargetExtName() != "spirv.Event")
      continue;
    Emitter entry(user.getFunction()->getEntryBlock().front(), stand_ins);
    operand = entry.emit({spv::Op::OpConstantNull}, operand->getType(), {});
  }
}

// Refuses the initialisers that the back end would crash on, or leave undefined.
class InitialiserCheck {
 public:
  void check(const llvm::GlobalVariable& variable) {
    const auto [entry, is_new] = is_finished_.try_emplace(&variable, false);
    if (!is_new && !entry->second) refuse(variable, "leads back to that variable");
    if (is_new && variable.hasInitializer()) check_part(*variable.getInitializer(), variable);
    is_finished_[&variable] = true;
  }

 private:
  [[noreturn]] static void refuse(const llvm::GlobalVariable& variable, const std::string& fault) {
    refuse_unsupported("the initialiser of '" + variable.getName().str() + "' " + fault);
  }

  void check_part(const llvm::User& part, const llvm::GlobalVariable& owner) {
    if (const auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(&part)) return check(*variable);
    if (llvm::isa<llvm::PtrToIntOperator>(part)) refuse(owner, "turns an address into an integer");
    for (const llvm::Value* operand : part.operand_values())
      check_part(*llvm::cast<llvm::User>(operand), owner);
  }

  llvm::DenseMap<const llvm::GlobalVariable*, bool> is_finished_;
};

}  // namespace

StandIns avoid_back_end_faults(llvm::Module& module) {
  InitialiserCheck initialisers;
  for (const llvm::GlobalVariable& variable : module.globals()) initialisers.check(variable);
  expand_constant_addresses(module);
  split_long_initialisers(module);
  StandIns stand_ins;
  for (llvm::Function& function : module) {
    // Listed first, as a rewrite may split a block.
    const auto originals = llvm::to_vector(llvm::make_pointer_range(llvm::instructions(function)));
    for (llvm::Instruction& each : llvm::make_pointee_range(originals)) {
      // Hints, some of which would become extensions or misplaced merge instructions.
      each.dropUnknownNonDebugMetadata();
      fold_constant_vectors(each);
      replace_null_events(each, stand_ins);
      if (auto* call = llvm::dyn_cast<llvm::CallInst>(&each)) {
        rewrite_call(*call, stand_ins);
      } else if (auto* address = llvm::dyn_cast<llvm::GetElementPtrInst>(&each)) {
        avoid_empty_array(*address);
      }
    }
    // Last, as the steps above make some.
    hide_truncations(function, stand_ins);
  }
  return stand_ins;
}

}  // namespace kiln::opencl_c
