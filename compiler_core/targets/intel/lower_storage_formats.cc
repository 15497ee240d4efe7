// Typed messages read only some formats. Code reads the others as integers, and converts them.

#include <algorithm>

#include "compiler_core/ir/rewriter.h"
#include "compiler_core/support/refusal.h"
#include "compiler_core/targets/intel/passes.h"

namespace kiln::intel {
namespace {

using namespace ir;
using exec::Encoding;
using exec::FormatInfo;
using passes::Lowered;
using enum ImageSource;

bool is_packed(const FormatInfo& format) { return format.channels[0].bits % 8 != 0; }

// Integers with the same channels, or else one word. Haswell reads no signs, and no two words.
const FormatInfo& view_of(const FormatInfo& format, Generation generation) {
  if (is_packed(format)) return exec::format_info(exec::format_named("R32_UINT"));
  if (format.channels[0].bits == 32)
    return exec::format_info(exec::format_named("R16G16B16A16_UINT"));
  std::string name(format.name.substr(0, format.name.find('_')));
  name +=
      format.encoding == Encoding::kSnorm && generation != Generation::kGen7 ? "_SINT" : "_UINT";
  return exec::format_info(exec::format_named(name));
}

// One channel's bits, extended as its encoding asks.
Value field_of(Builder& b, const FormatInfo& format, const FormatInfo& view, Value texel,
               size_t channel) {
  const auto [shift, bits] = format.channels[channel];
  if (is_packed(format))
    return b.iand(b.ushr(b.extract(texel, 0), b.i32(shift)), b.i32((1U << bits) - 1));
  if (bits == 32)
    return b.ior(b.extract(texel, 2 * channel),
                 b.shl(b.extract(texel, 2 * channel + 1), b.i32(16)));
  const Value field = b.extract(texel, channel);
  const bool is_signed = format.encoding == Encoding::kSnorm || format.encoding == Encoding::kSint;
  if (!is_signed || view.encoding == Encoding::kSint) return field;
  return b.sresize(Scalar::kI32, b.uresize(int_of(bits), field));
}

Value decode_channel(Builder& b, Encoding encoding, uint32_t bits, Value field) {
  if (bits == 32) return field;
  const double most = (1U << (encoding == Encoding::kSnorm ? bits - 1 : bits)) - 1;
  switch (encoding) {
    case Encoding::kUnorm: return b.fmul(b.utof(Scalar::kF32, field), b.f32(1 / most));
    case Encoding::kSnorm:
      return b.fmax(b.fmul(b.stof(Scalar::kF32, field), b.f32(1 / most)), b.f32(-1));
    // It is a half with no sign and a shorter fraction.
    case Encoding::kUfloat:
      return b.fresize(
          Scalar::kF32,
          b.bitcast(Scalar::kF16, b.uresize(Scalar::kI16, b.shl(field, b.i32(15 - bits)))));
    case Encoding::kSfloat:
      return b.fresize(Scalar::kF32, b.bitcast(Scalar::kF16, b.uresize(Scalar::kI16, field)));
    default: return field;
  }
}

Value decode(Builder& b, const FormatInfo& format, const FormatInfo& view, Value texel,
             Scalar scalar) {
  Values channels;
  for (const auto [shift, bits] : format.channels) {
    Value channel = kNoValue;
    if (bits == 0) {
      const uint32_t fill = channels.size() == 3 ? 1 : 0;
      channel = format.is_integer() ? b.i32(fill) : b.f32(fill);
    } else {
      channel = decode_channel(b, format.encoding, bits,
                               field_of(b, format, view, texel, channels.size()));
    }
    channels.push_back(b.bitcast(scalar, channel));
  }
  return b.vector(channels);
}

// Whether the shader may change the image of a binding.
bool is_written(const Shader& shader, const exec::Binding& binding) {
  const Function& function = shader.entry();
  for (const Value value : function.all()) {
    if (function.op(value) != Op::kImage || !function[value].as<ImageAccess>().has(kData)) continue;
    const Instr& handle = function[function.operand(value, 0)];
    if (handle.op != Op::kResource) return true;
    const exec::Binding& other = shader[handle.as<BindingRef>().binding];
    if (other.set == binding.set && other.binding == binding.binding) return true;
  }
  return false;
}

class StorageViews {
 public:
  StorageViews(Shader& shader, Generation generation)
      : shader_(shader),
        generation_(generation),
        views_(shader.bindings),
        is_sampled_(shader.bindings) {
    for (size_t i = 0; i < shader.bindings.size(); ++i) {
      const exec::Binding& binding = shader.bindings[i];
      is_sampled_[static_cast<BindingId>(i)] =
          reads_by_sampler(binding, generation) && !is_written(shader, binding);
    }
  }

  Lowered lower(Builder& b, const Operation& read) {
    const auto access = read.as<ImageAccess>();
    if (read.op != Op::kImage || access.op != ImageOp::kRead) return std::nullopt;
    const Instr handle = b.function()[read[0]];
    if (handle.op != Op::kResource)
      refuse_unsupported("Intel targets do not support a choice among storage images");
    const BindingId binding = handle.as<BindingRef>().binding;
    if (is_sampled_[binding]) return std::nullopt;
    const FormatInfo* format = unreadable_format(shader_[binding], generation_);
    if (reads_by_sampler(shader_[binding], generation_) &&
        (format == nullptr || format->bytes > 8)) {
      refuse_unsupported(
          "Haswell does not support both reading and writing an image of 128-bit texels, or of no "
          "declared format");
    }
    if (format == nullptr) return std::nullopt;

    ImageSources sources(access, read.operands);
    sources[kImage] = b.emit(Op::kResource, kI32, {b.function().operand(read[0], 0)},
                             BindingRef{view(binding, *format)});
    const Value texel = sources.emit(b, read.type.with(Scalar::kI32), access);
    Values result =
        b.components(decode(b, *format, view_of(*format, generation_), texel, read.type.scalar()));
    if (access.sparse) result.push_back(b.bitcast(read.type.scalar(), b.extract(texel, 4)));
    return b.vector(result);
  }

 private:
  BindingId view(BindingId id, const FormatInfo& format) {
    if (!views_[id]) {
      exec::Binding binding = shader_[id];
      binding.format = view_of(format, generation_).spirv;
      binding.texel = view_of(format, generation_).texel_kind();
      views_[id] = shader_.add(binding);
    }
    return *views_[id];
  }

  Shader& shader_;
  const Generation generation_;
  SideTable<BindingId, std::optional<BindingId>> views_;
  SideTable<BindingId, bool> is_sampled_;
};

}  // namespace

const FormatInfo* unreadable_format(const exec::Binding& binding, Generation generation) {
  if (binding.kind != exec::ResourceKind::kStorageImage) return nullptr;
  const auto format = exec::format_from_spirv(binding.format);
  if (!format || has_typed_reads(generation, exec::format_info(*format))) return nullptr;
  return &exec::format_info(*format);
}

bool reads_by_sampler(const exec::Binding& binding, Generation generation) {
  return generation == Generation::kGen7 && binding.kind == exec::ResourceKind::kStorageImage &&
         (binding.format == 0 || unreadable_format(binding, generation) != nullptr);
}

bool lower_storage_formats(Shader& shader, const Machine& machine) {
  if (std::ranges::none_of(shader.bindings, [&](const exec::Binding& binding) {
        return unreadable_format(binding, machine.generation) != nullptr ||
               reads_by_sampler(binding, machine.generation);
      })) {
    return false;
  }
  StorageViews views(shader, machine.generation);
  return lower_operations(shader, {std::bind_front(&StorageViews::lower, &views)});
}

}  // namespace kiln::intel
