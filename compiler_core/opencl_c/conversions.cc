// convert_T, with saturation and rounding.

#include <llvm/ADT/StringSwitch.h>
#include <llvm/Support/Regex.h>

#include "compiler_core/opencl_c/built_in_call.h"

namespace kiln::opencl_c {
namespace {

using enum spv::Op;

std::optional<spv::FPRoundingMode> rounding_of(llvm::StringRef name) {
  return llvm::StringSwitch<std::optional<spv::FPRoundingMode>>(name)
      .EndsWith("_rte", spv::FPRoundingMode::RTE)
      .EndsWith("_rtz", spv::FPRoundingMode::RTZ)
      .EndsWith("_rtp", spv::FPRoundingMode::RTP)
      .EndsWith("_rtn", spv::FPRoundingMode::RTN)
      .Default(std::nullopt);
}

}  // namespace

llvm::Value* lower_conversion(BuiltInCall& call) {
  // A program's own overloaded function may start alike, and be defined in another source.
  static const llvm::Regex kName(
      "^convert_(u?(char|short|int|long)|half|float|double)(2|3|4|8|16)?(_sat)?(_rt[ezpn])?$");
  if (call.argument_count() != 1 || !kName.match(call.name())) return nullptr;
  llvm::Value* const value = call.argument(0);
  llvm::Type* const from = value->getType();
  llvm::Type* const to = call.type();
  const bool from_unsigned = call.is_unsigned();
  const bool to_unsigned = call.name().starts_with("convert_u");
  const bool saturates = call.name().contains("_sat");
  const std::optional<spv::FPRoundingMode> rounding = rounding_of(call.name());
  const auto emit = [&](const StandIn& instruction) { return call.emit(instruction, to, value); };

  if (from->isFPOrFPVectorTy() && to->isFPOrFPVectorTy()) {
    const bool narrows = from->getScalarSizeInBits() > to->getScalarSizeInBits();
    return narrows && rounding ? emit({.op = OpFConvert, .rounding = rounding})
                               : call.builder().CreateFPCast(value, to);
  }
  if (from->isFPOrFPVectorTy()) {
    return emit({.op = to_unsigned ? OpConvertFToU : OpConvertFToS,
                 .rounding = rounding,
                 .saturates = saturates});
  }
  if (to->isFPOrFPVectorTy()) {
    return emit({.op = from_unsigned ? OpConvertUToF : OpConvertSToF, .rounding = rounding});
  }
  if (saturates && from_unsigned != to_unsigned) {
    return emit({.op = from_unsigned ? OpSatConvertUToS : OpSatConvertSToU});
  }
  if (saturates && from->getScalarSizeInBits() > to->getScalarSizeInBits()) {
    return emit({.op = from_unsigned ? OpUConvert : OpSConvert, .saturates = true});
  }
  return call.builder().CreateIntCast(value, to, !from_unsigned);
}

}  // namespace kiln::opencl_c
