// The IR's executable specification. The builder already guarantees that scopes are well bracketed
// and that every arm ends in a terminator; all other rules are here.

#include "compiler_core/ir/verify.h"

#include <absl/strings/str_cat.h>

#include <bit>

#include "compiler_core/ir/builder.h"
#include "compiler_core/ir/evaluate.h"
#include "compiler_core/ir/io_layout.h"
#include "compiler_core/ir/refs.h"
#include "compiler_core/support/refusal.h"

namespace kiln::ir {
namespace {

bool is_number(Type type) { return is_int(type.scalar()) || is_float(type.scalar()); }
bool is_data(Type type) { return is_number(type) || type.scalar() == Scalar::kBool; }

// Whether an ALU operation, whose last operand has one scalar, can give the other.
bool fits_signature(Op op, Scalar from, Scalar to) {
  switch (info_of(op).signature) {
    case Signature::kInts: return is_int(to) && from == to;
    case Signature::kBitwise: return (is_int(to) || to == Scalar::kBool) && from == to;
    case Signature::kFloats:
      return is_float(to) && from == to && !(has(op, kApproximate) && to == Scalar::kF64);
    case Signature::kCompareInts: return is_int(from) && to == Scalar::kBool;
    case Signature::kCompareFloats: return is_float(from) && to == Scalar::kBool;
    case Signature::kChoice: return is_data(to) && from == to;
    case Signature::kIntToInt: return is_int(from) && is_int(to);
    case Signature::kFloatToFloat: return is_float(from) && is_float(to);
    case Signature::kIntToFloat: return is_int(from) && is_float(to);
    case Signature::kFloatToInt: return is_float(from) && is_int(to);
    case Signature::kSameWidth: return is_number(to) && bits_of(from) == bits_of(to);
    case Signature::kNotAlu: break;
  }
  return false;
}

bool suits(AtomicOp op, Type type) {
  if (type.is_vector()) return false;
  if (op == AtomicOp::kExchange || op == AtomicOp::kCompareExchange) return is_number(type);
  return op >= AtomicOp::kFadd ? is_float(type.scalar()) : is_int(type.scalar());
}

class FunctionVerifier {
 public:
  FunctionVerifier(const Shader& shader, size_t number)
      : shader_(shader),
        number_(number),
        function_(shader.functions[number]),
        visible_(function_) {}

  void run() { check_scope(kFunctionScope); }

 private:
  void require(bool condition, const char* rule) const {
    if (condition) return;
    refuse_invalid(absl::StrCat("IR function ", number_, ", instruction ", index_of(at_), " (",
                                std::string(name_of(function_.op(at_))), " ",
                                name_of(function_.type(at_)), "): ", rule));
  }
  void require_types(bool condition) const { require(condition, "wrong operand or result types"); }
  Type type(size_t operand) const { return function_.type(operands_[operand]); }
  bool is_pointer(Type candidate) const {
    return shader_.launch.stage == Stage::kKernel && candidate == shader_.address_type();
  }
  bool all_have_type(Operands values, Type wanted) const {
    return std::ranges::all_of(values, [&](Value v) { return function_.type(v) == wanted; });
  }

  void check_scope(Value scope) {
    for (const Value param : function_.params(scope)) visible_[param] = true;
    check_arm(function_.body(scope));
    if (function_.op(scope) == Op::kIf) check_arm(function_.else_body(scope));
    for (const Value param : function_.params(scope)) visible_[param] = false;
  }

  void check_arm(ValueRange arm) {
    for (const Value value : function_.statements(arm)) {
      check_instruction(value);
      if (has(function_.op(value), kOpens)) check_scope(value);
      set_visible(value, true);
    }
    for (const Value value : function_.statements(arm)) set_visible(value, false);
  }

  void set_visible(Value statement, bool visible) {
    visible_[statement] = visible;
    if (!gives_results(function_.op(statement))) return;
    for (const Value result : function_.results(statement)) visible_[result] = visible;
  }

  void check_instruction(Value value) {
    at_ = value;
    operands_ = function_.operands(value);
    const Instr& instr = function_[value];
    for (const Value operand : operands_) {
      require(operand < value && (visible_[operand] || function_.is_unscoped(operand)),
              "an operand is not in scope");
      require(function_.type(operand) != kVoid, "an operand has no value");
      require(function_.type(operand) != kRef || function_.op(operand) != Op::kUndef,
              "a reference is undefined");
    }
    if (function_.is_masked() && takes_mask(instr.op)) {
      require(!operands_.empty() && function_.type(operands_.back()) == kBool, "no mask");
      operands_ = operands_.first(operands_.size() - 1);
    }
    const uint8_t count = info_of(instr.op).operands;
    require(count == kAny || count == operands_.size(), "wrong number of operands");

    if (is_alu(instr.op)) return check_alu(instr);
    if (has(instr.op, kStructural) || instr.op == Op::kCall) return check_control(instr);
    check_other(instr);
  }

  void check_alu(const Instr& instr) const {
    const Type from = function_.type(operands_.back());
    const bool chooses = instr.op == Op::kSelect;
    require_types(from.components() == instr.type.components() &&
                  fits_signature(instr.op, from.scalar(), instr.type.scalar()) &&
                  all_have_type(operands_.subspan(chooses ? 1 : 0), from) &&
                  (!chooses || type(0) == from.with(Scalar::kBool)));
  }

  void check_passed(const Function& owner, ValueRange receivers) const {
    require(operands_.size() == receivers.size(), "passes the wrong number of values");
    for (size_t i = 0; i < operands_.size(); ++i) {
      require_types(type(i) == owner.type(receivers[i]));
      require(type(i) != kRef || function_.op(at_) == Op::kCall, "a branch passes a reference");
    }
  }

  void check_control(const Instr& instr) const {
    switch (instr.op) {
      case Op::kIf: return require_types(type(0) == kBool);
      case Op::kLoop: return check_passed(function_, function_.params(at_));
      case Op::kBreak: return check_passed(function_, function_.results(function_.target(at_)));
      case Op::kContinue:
        require(function_.op(function_.target(at_)) == Op::kLoop, "only a loop continues");
        return check_passed(function_, function_.params(function_.target(at_)));
      case Op::kCall: return check_call(instr.as<Callee>().function);
      default: return;
    }
  }

  void check_call(FunctionId id) const {
    require(index_of(id) < number_, "calls a function that does not come before it");
    const Function& callee = shader_.functions[index_of(id)];
    check_passed(callee, callee.params(kFunctionScope));
    // A function that never returns has no results to match.
    const ValueRange given = callee.results(kFunctionScope);
    const ValueRange taken = function_.results(at_);
    require(given.size() == 0 || given.size() == taken.size(), "wrong number of results");
    for (size_t i = 0; i < given.size(); ++i) {
      require_types(callee.type(given[i]) == function_.type(taken[i]));
    }
  }

  // Nothing if the reference comes from a param.
  std::optional<ShapeId> shape_behind(size_t operand) const {
    require_types(type(operand) == kRef);
    const auto path = path_of(function_, operands_[operand]);
    return path ? std::optional(shape_of(shader_, function_, *path)) : std::nullopt;
  }

  void check_part() const {
    require_types(function_.type(at_) == kRef && type(1) == kI32);
    const auto id = shape_behind(0);
    if (!id) return;
    const Shape& shape = shader_.shapes[*id];
    if (shape.is_value() || shape.is_array()) return;
    require(function_.constant(operands_[1]).value_or(~0U) < shape.parts.size(), "no such member");
  }

  void check_accessed(Type accessed) const {
    const auto id = shape_behind(0);
    require_types(is_data(accessed) && (!id || shader_.shapes[*id].value == accessed));
  }

  void check_where(InterpolationPoint point) const {
    const Type where = function_.type(operands_.back());
    require_types(point != InterpolationPoint::kSample || where == kI32);
    require_types(point != InterpolationPoint::kOffset || where == kF32.widened(2));
  }

  void check_memory(const Instr& instr, Type accessed) const {
    const auto access = instr.as<MemoryAccess>();
    const bool is_address = access.space == Space::kGlobal || access.space == Space::kGeneric;
    require_types((type(0) == (is_address ? kI64 : kI32) || (is_address && is_pointer(type(0)))) &&
                  type(1) == kI32 && is_number(accessed));
    require(std::has_single_bit(access.align), "the alignment is no power of two");
    const bool is_writable = access.space != Space::kUniform && access.space != Space::kPush &&
                             access.space != Space::kConstant;
    require(is_writable || !has(instr.op, kEffect), "writes memory that is read-only");
  }

  void check_atomic(const Instr& instr) const {
    const AtomicOp op = instr.as<MemoryAccess>().atomic;
    require(op != AtomicOp::kNone && operands_.size() == (op == AtomicOp::kCompareExchange ? 4 : 3),
            "wrong number of operands");
    check_memory(instr, instr.type);
    require_types(suits(op, instr.type) && all_have_type(operands_.subspan(2), instr.type));
  }

  void check_image(const Instr& instr) const {
    const auto access = instr.as<ImageAccess>();
    require(std::cmp_equal(std::popcount(access.sources), operands_.size()) &&
                access.sources >> enum_names(ImageSource{}).size() == 0 &&
                access.has(ImageSource::kImage),
            "the operands are not its sources");
    for (size_t i = 0; i < operands_.size(); ++i) {
      require_types(is_number(type(i)) && type(i).bits() >= 32 && type(i).components() <= 4);
    }
    const Value coord = ImageSources(access, operands_)[ImageSource::kCoord];
    require(coord == kNoValue || function_.type(coord).components() == coordinate_count(access),
            "wrong number of coordinates");
    require_types(access.op == ImageOp::kWrite
                      ? instr.type == kVoid
                      : instr.type.bits() >= 32 && instr.type.components() <= 5);
    require_types(access.op != ImageOp::kAtomic || suits(access.atomic, instr.type));
  }

  void check_routine(const Instr& instr) const {
    using enum Routine;
    const Routine routine = instr.as<RoutineRef>().routine;
    const auto is_among = [&](std::initializer_list<Routine> some) {
      return std::ranges::count(some, routine) != 0;
    };
    const bool takes_integer = is_among({kPown, kRootn});
    const bool takes_two = takes_integer || is_among({kAtan2, kAtan2pi, kFmod, kHypot, kPow, kPowr,
                                                      kRemainder, kRemquoQuotient});
    require(operands_.size() == (takes_two ? 2 : 1), "wrong number of operands");
    const Type reals = type(0);
    const Type integers = reals.with(Scalar::kI32);
    require_types(is_float(reals.scalar()) &&
                  (!takes_two || type(1) == (takes_integer ? integers : reals)) &&
                  instr.type == (is_among({kLgammaSign, kRemquoQuotient}) ? integers : reals));
  }

  void check_swizzle(const Instr& instr) const {
    require_types(is_data(instr.type) && type(0).scalar() == instr.type.scalar());
    for (size_t i = 0; i < instr.type.components(); ++i) {
      require(instr.as<Swizzle>()[i] < type(0).components(), "no such component");
    }
  }

  void check_reduction(const Instr& instr) const {
    const auto reduction = instr.as<Reduction>();
    const Scalar scalar = instr.type.scalar();
    identity_of(reduction.combine, scalar);
    require_types(type(0) == instr.type && fits_signature(reduction.combine, scalar, scalar));
    require(std::popcount(reduction.cluster) <= 1, "the cluster is no power of two");
  }

  void check_argument(const Instr& instr) const {
    const auto [position, first_byte] = instr.as<ArgumentRef>();
    require(position < shader_.kernel.arguments.size(), "no such argument");
    require_types(is_number(instr.type) &&
                  first_byte + instr.type.bytes() <= shader_.kernel.arguments[position].bytes);
  }

  void check_other(const Instr& instr) const {
    const Type result = instr.type;
    require_types(result == kVoid || !has(instr.op, kEffect) || instr.op == Op::kAtomic ||
                  instr.op == Op::kPrintf);
    switch (instr.op) {
      case Op::kUndef: return require_types(is_data(result) || result == kRef);
      case Op::kConstant: return require_types(is_data(result) && !result.is_vector());
      case Op::kCopy:
      case Op::kFirstLane: return require_types(is_data(result) && type(0) == result);
      case Op::kVector:
        return require_types(is_data(result) && operands_.size() == result.components() &&
                             all_have_type(operands_, result.element()));
      case Op::kSwizzle: return check_swizzle(instr);
      case Op::kWriteMask:
        return require_types(result.is_vector() && all_have_type(operands_, result));
      case Op::kRepack:
        return require_types(is_number(result) && is_number(type(0)) &&
                             result.bytes() == type(0).bytes() && result.bits() != type(0).bits());
      case Op::kFdot:
        return require_types(is_float(result.scalar()) && type(0).element() == result &&
                             type(0) == type(1));
      case Op::kVar:
        require_types(result == kRef);
        return require(index_of(instr.as<VariableRef>().variable) < shader_.variables.size(),
                       "no such variable");
      case Op::kPart: return check_part();
      case Op::kLoadVar: return check_accessed(result);
      case Op::kStoreVar: return check_accessed(type(1));
      case Op::kCopyVar: {
        const auto to = shape_behind(0);
        const auto from = shape_behind(1);
        return require_types(!to || !from || to == from);
      }
      case Op::kInterpolateVar:
        check_accessed(result);
        return check_where(instr.as<InterpolateAt>().point);
      case Op::kInterpolateIo: check_where(instr.as<IoAccess>().point); [[fallthrough]];
      case Op::kLoadIo:
      case Op::kStoreIo:
        return require_types(all_have_type(operands_.first(2), kI32) &&
                             is_data(instr.op == Op::kStoreIo ? type(2) : result));
      case Op::kSystemValue:
        return require_types(result != kVoid && result == type_of(instr.as<SystemValue>().builtin));
      case Op::kResource:
        require(index_of(instr.as<BindingRef>().binding) < shader_.bindings.size(),
                "no such binding");
        [[fallthrough]];
      case Op::kBufferSize: return require_types(result == kI32 && type(0) == kI32);
      case Op::kLoadSlot: require_types(result == kI32.widened(4)); [[fallthrough]];
      case Op::kLoad: return check_memory(instr, result);
      case Op::kStore: return check_memory(instr, type(2));
      case Op::kAtomic: return check_atomic(instr);
      case Op::kImage: return check_image(instr);
      case Op::kArgument: return check_argument(instr);
      case Op::kGlobalId:
      case Op::kHidden: return require_types(is_int(result.scalar()));
      case Op::kArea:
      case Op::kObject:
      case Op::kAdvance:
        return require_types(is_pointer(result) && all_have_type(operands_, result));
      case Op::kImageFormat: return require_types(result == kI32.widened(2) && type(0) == kI32);
      case Op::kRoutine: return check_routine(instr);
      case Op::kPrintf:
        return require_types(result == kI32 && !operands_.empty() && is_pointer(type(0)));
      case Op::kAnyLane: return require_types(result == kBool && type(0) == kBool);
      case Op::kBallot: return require_types(result == kI32 && type(0) == kBool);
      case Op::kShuffle:
        return require_types(is_data(result) && type(0) == result && type(1) == kI32);
      case Op::kReduce: return check_reduction(instr);
      case Op::kDerive: return require_types(is_float(result.scalar()) && type(0) == result);
      case Op::kIsHelper: return require_types(result == kBool);
      default: return require_types(result == kVoid);
    }
  }

  const Shader& shader_;
  const size_t number_;
  const Function& function_;
  ValueMap<bool> visible_;
  Value at_ = kFunctionScope;
  // Those of the instruction in hand, less its mask.
  std::span<const Value> operands_;
};

void verify_variable(const Shader& shader, const Variable& variable) {
  const auto require = [](bool condition, const char* rule) {
    if (!condition) refuse_invalid(absl::StrCat("IR variable: ", rule));
  };
  require(index_of(variable.shape) < shader.shapes.size(), "no such shape");
  require(variable.first_word < 4 && variable.columns > 0, "a field is out of range");
  require(!variable.has_initialiser ||
              variable.initialiser +
                      uint64_t{4} * io_size(shader.shapes, variable.shape, IoLayout::kScalar) <=
                  shader.constant_data.size(),
          "its initialiser lies past the constant data");
  ShapeId shape = variable.shape;
  if (variable.per_vertex) {
    require(shader.shapes[shape].is_array(), "per-vertex, but not an array");
    shape = shader.shapes.part(shape, 0);
  }
  if (!variable.compact) return;
  require(shader.shapes[shape].is_array(), "compact, but not an array");
  require(shader.shapes[shader.shapes.part(shape, 0)].value.bytes() == 4,
          "compact, but not of 32-bit scalars");
}

}  // namespace

void verify(const Shader& shader) {
  if (shader.functions.empty() || shader.entry().params(kFunctionScope).size() != 0) {
    refuse_invalid("IR: the last function must be an entry point, with no params");
  }
  verify_as_library(shader);
}

void verify_as_library(const Shader& shader) {
  for (const Variable& variable : shader.variables) verify_variable(shader, variable);
  for (size_t i = 0; i < shader.functions.size(); ++i) FunctionVerifier(shader, i).run();
}

}  // namespace kiln::ir
