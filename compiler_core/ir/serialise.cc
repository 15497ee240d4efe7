// Functions are written as the calls that would build them. So reading goes through the builder,
// which cannot make a badly bracketed function whatever the bytes say.

#include "compiler_core/ir/serialise.h"

#include <bit>

#include "compiler_core/ir/builder.h"
#include "compiler_core/ir/verify.h"
#include "compiler_core/support/archive.h"

namespace kiln::ir {
namespace {

// "KIR" and a version, which rises when an operation or a record changes.
constexpr uint32_t kMagic = 0x04'52'49'4b;
// Stores hold this one too. It lacks only Lowered::keeps_subnormals.
constexpr uint32_t kMagicOfVersion3 = 0x03'52'49'4b;

class Writer {
 public:
  std::string write(const Shader& shader) {
    out_.write(kMagic);
    out_.write(shader.launch);
    out_.write(shader.lowered);
    out_.write(shader.bindings);
    out_.write(shader.constant_data);
    out_.write(shader.kernel);
    out_.write(shader.shapes.size());
    for (size_t id = 0; id < shader.shapes.size(); ++id) {
      const Shape& shape = shader.shapes[static_cast<ShapeId>(id)];
      write(shape.value);
      out_.write(shape.length);
      out_.write(shape.parts);
    }
    out_.write(shader.variables.size());
    for (const Variable& variable : shader.variables) {
      out_.write(variable.shape);
      out_.write(variable);
    }
    out_.write(shader.functions.size());
    for (const Function& function : shader.functions) write(function);
    return out_.take();
  }

 private:
  void write(Type type) { out_.write(std::bit_cast<uint8_t>(type)); }

  void write_types(const Function& function, ValueRange values) {
    out_.write(values.size());
    for (const Value value : values) write(function.type(value));
  }

  // A value is written as how many were numbered after it.
  void write(const Function& function) {
    ValueMap<size_t> numbers(function);
    size_t count = 0;
    out_.write(function.is_masked());
    write_types(function, function.params(kFunctionScope));
    for (const Value value : function.all()) {
      const Instr& instr = function[value];
      if (instr.op == Op::kNop) continue;
      const bool is_implied =
          instr.op == Op::kFunction || instr.op == Op::kParam || instr.op == Op::kResult;
      if (!is_implied) out_.write(instr.op);
      if (instr.op == Op::kElse || instr.op == Op::kEnd) continue;
      if (!is_implied) {
        write(instr.type);
        out_.write(instr.operand_count);
        for (const Value operand : function.operands(value)) out_.write(count - numbers[operand]);
        if (is_exit(instr.op)) out_.write(count - numbers[function.target(value)]);
        if (instr.op == Op::kConstant) out_.write(instr.attributes.bits());
        with_attributes_of(instr.op, [&]<typename T>(T) { out_.write(instr.as<T>()); });
        if (instr.op == Op::kCall) write_types(function, function.results(value));
      }
      numbers[value] = ++count;
    }
  }

  ArchiveWriter out_;
};

class Reader {
 public:
  explicit Reader(std::string_view bytes) : in_(bytes, "the binary IR") {}

  Shader read() {
    const uint64_t magic = in_.at_end() ? 0 : in_.read<uint64_t>();
    if (magic != kMagic && magic != kMagicOfVersion3) {
      refuse_invalid("not Kiln's binary IR, or another version of it");
    }
    in_.read(shader_.launch);
    shader_.lowered.fields([&](std::string_view name, auto& field) {
      if (magic == kMagic || name != "keeps_subnormals") in_.read(field);
    });
    in_.read(shader_.bindings);
    in_.read(shader_.constant_data);
    in_.read(shader_.kernel);
    for (size_t count = in_.read_count(); count > 0; --count) read_shape();
    shader_.variables.resize(in_.read_count());
    for (Variable& variable : shader_.variables) {
      in_.read(variable.shape);
      in_.read(variable);
    }
    for (size_t count = in_.read_count(); count > 0; --count) shader_.add(read_function());
    in_.require(in_.at_end());
    verify(shader_);
    return std::move(shader_);
  }

 private:
  Type read_type() {
    const auto type = std::bit_cast<Type>(in_.read<uint8_t>());
    in_.require(type.scalar() <= Scalar::kRef);
    return type;
  }

  Types read_types() {
    Types types(in_.read_count());
    for (Type& type : types) type = read_type();
    return types;
  }

  void read_shape() {
    const Shape shape{read_type(), in_.read<uint32_t>(), in_.read<std::vector<ShapeId>>()};
    const size_t next = shader_.shapes.size();
    for (const ShapeId part : shape.parts) in_.require(index_of(part) < next);
    in_.require(!shape.is_value() || shape.parts.empty());
    in_.require(!shape.is_array() || shape.parts.size() == 1);
    in_.require(index_of(shader_.shapes.add(shape)) == next);
  }

  Value read_value() {
    const auto distance = in_.read<size_t>();
    in_.require(distance < values_.size());
    return values_[values_.size() - 1 - distance];
  }

  void number(const auto& values) {
    for (const Value value : values) values_.push_back(value);
  }

  Function read_function() {
    const bool masked = in_.read<bool>();
    Builder b(read_types(), Simplification::kNone);
    if (masked) b.set_masked();
    values_.clear();
    number(b.function().all());
    for (size_t depth = 0;;) {
      const auto op = in_.read<Op>();
      if (op == Op::kEnd && depth-- == 0) return b.finish();
      if (op == Op::kEnd) {
        number(b.end());
      } else if (op == Op::kElse) {
        b.begin_else();
      } else {
        depth += has(op, kOpens) ? 1 : 0;
        read_instruction(b, op);
      }
    }
  }

  void read_instruction(Builder& b, Op op) {
    in_.require(b.reachable() || op == Op::kConstant || op == Op::kUndef);
    const Type type = read_type();
    Values operands(in_.read_count());
    for (Value& operand : operands) operand = read_value();
    Attributes attributes;
    if (is_exit(op)) {
      attributes = Target{read_value()};
    } else if (op == Op::kConstant) {
      attributes = Bits{in_.read<uint64_t>()};
    } else {
      with_attributes_of(op, [&]<typename T>(T) { attributes = in_.read<T>(); });
    }

    Value value = static_cast<Value>(b.function().size());
    Values following;
    switch (op) {
      case Op::kBlock: b.begin_block(); break;
      case Op::kIf:
        in_.require(operands.size() == 1);
        b.begin_if(operands[0]);
        break;
      case Op::kLoop: following = b.begin_loop(operands).params; break;
      case Op::kBreak: b.break_to(attributes.as<Target>().scope, operands); break;
      case Op::kContinue: b.continue_loop(attributes.as<Target>().scope, operands); break;
      case Op::kCall:
        following = b.call(attributes.as<Callee>().function, operands, read_types());
        break;
      default: in_.require(!has(op, kStructural)); value = b.emit(op, type, operands, attributes);
    }
    values_.push_back(value);
    number(following);
  }

  ArchiveReader in_;
  Shader shader_;
  std::vector<Value> values_;
};

}  // namespace

std::string serialise(const Shader& shader) { return Writer().write(shader); }

bool is_serialised(std::string_view bytes) {
  constexpr size_t kBytesBeforeVersion = 3;
  ArchiveWriter magic;
  magic.write(kMagic);
  return bytes.starts_with(magic.take().substr(0, kBytesBeforeVersion));
}

Shader deserialise(std::string_view bytes) { return Reader(bytes).read(); }

}  // namespace kiln::ir
