// Expands the lines of opcodes.def into a Form for each instruction.

#include "compiler_core/targets/mali/isa/table.h"

#include <algorithm>
#include <cassert>
#include <string>
#include <vector>

#include "compiler_core/support/refusal.h"
#include "compiler_core/targets/mali/isa/formats.h"

namespace kiln::mali {
namespace formats {
namespace {

constexpr uint16_t kIntegerConditions = (1U << static_cast<unsigned>(Condition::kGtLt)) - 1;

SwizzleField swizzle_field(std::string_view list, uint8_t shift) {
  SwizzleField result = {.bits = bits_for(list, shift), .by_code = {}};
  for (unsigned code = 0; code < code_count(list); ++code) {
    const std::optional<std::string_view> word = spelling(list, code);
    if (!word) continue;
    result.by_code.at(code) =
        static_cast<Swizzle>(std::ranges::find(kSwizzleNames, *word) - kSwizzleNames.begin());
  }
  return result;
}

bool is_64_bit(Type type) { return type == kU64 || type == kS64 || type == kI64; }

std::string_view swizzles_for(const Selector& selector, Type type) {
  switch (type) {
    case kV4U8:
    case kV4S8:
    case kV4I8: return selector.lanes8;
    case kF16:
    case kV2F16:
    case kV2U16:
    case kV2S16:
    case kV2I16: return selector.lanes16;
    default: return is_64_bit(type) ? selector.lanes64 : selector.lanes32;
  }
}

class FormBuilder {
 public:
  explicit FormBuilder(Form& form) : form_(form) {
    form_.fixed_mask = ~uint64_t{0};
    claim(kFauPageBits);
    claim(kFlowBits);
  }

  template <typename... Parts>
  void add(const std::tuple<Parts...>& group) {
    std::apply([this](const Parts&... parts) { (add(parts), ...); }, group);
  }

  void add(Commutes /*part*/) { form_.commutes = true; }
  void add(NoResult /*part*/) { form_.fixed_bits |= at(46, 3); }

  void add(Result /*part*/) {
    const bool wide = is_64_bit(form_.type);
    form_.destination = {wide ? Count::kTwo : Count::kOne, claim({40, 6})};
    form_.written_parts = swizzle_field(wide ? "- - - _" : "- h0 h1 _", 46);
    claim(form_.written_parts.bits);
  }

  void add(const Staged& staged) {
    form_.destination = staged.written;
    form_.staging = staged.read;
    form_.fixed_bits |= staged.direction;
    for (const RegistersForm& registers : {staged.written, staged.read}) {
      claim(registers.first);
      claim(registers.count_bits);
    }
  }

  void add(const SourceKind& kind) {
    const unsigned position = next_position_;
    // An address takes the place of two sources.
    next_position_ += kind.size == Size::kPair ? 2 : 1;

    SourceForm& source = form_.source_storage.at(form_.source_count++);
    source.bits = claim({static_cast<uint8_t>(8 * position), 8});
    const bool wide_arithmetic = !form_.is_message() && is_64_bit(form_.type);
    if (kind.size == Size::kPair || (kind.size == Size::kOfType && wide_arithmetic)) {
      source.words = 2;
    }
    source.swizzles =
        swizzle_field(swizzles_for(kind.selector, form_.type), kind.selector.shifts.at(position));
    claim(source.swizzles.bits);
    if (kind.sign == Sign::kInvertible) source.invert = claim({35, 1});
    if (kind.sign == Sign::kAbsNeg) {
      source.neg = claim({static_cast<uint8_t>(38 - (2 * position)), 1});
      source.abs = claim({static_cast<uint8_t>(39 - (2 * position)), 1});
    }
  }

  void add(Field field) {
    const bool on_floats = form_.type == kF32 || form_.type == kV2F16;
    if (field.modifier == Modifier::kCondition && !on_floats) {
      field.valid_codes = kIntegerConditions;
    }
    if (field.kind == Field::Kind::kLoadedPart) {
      form_.written_parts = swizzle_field(loaded_parts(form_.type), 36);
      claim(form_.written_parts.bits);
    }
    claim(field.bits);
    form_.field_storage.at(form_.field_count++) = field;
  }

 private:
  Bits claim(Bits bits) {
    assert((bits.mask() & (~form_.fixed_mask | form_.fixed_bits)) == 0);
    form_.fixed_mask &= ~bits.mask();
    return bits;
  }

  Form& form_;
  unsigned next_position_ = 0;
};

class Table {
 public:
  Table() {
#define KILN_MALI_OP(enumerator, text, unit_name, bits, members, ...)                       \
  add_family({.opcode = Opcode::enumerator, .unit = Unit::unit_name, .name = (text)}, bits, \
             members, std::make_tuple(__VA_ARGS__));
#include "compiler_core/targets/mali/isa/opcodes.def"

    by_opcode_.resize(kOpcodeCount);
    for (const Form& form : forms_) {
      by_opcode_[static_cast<size_t>(form.opcode)][static_cast<size_t>(form.type)] = &form;
    }
  }

  std::span<const Form> forms() const { return forms_; }
  const Form* find(Opcode opcode, Type type) const {
    return by_opcode_[static_cast<size_t>(opcode)][static_cast<size_t>(type)];
  }

 private:
  template <typename Parts>
  void add_family(const Form& family, uint64_t bits, std::span<const Member> members,
                  const Parts& parts) {
    for (const Member& member : members) {
      Form& form = forms_.emplace_back(family);
      form.type = member.type;
      form.fixed_bits = bits + member.added;
      FormBuilder(form).add(parts);
    }
  }

  std::vector<Form> forms_;
  std::vector<std::array<const Form*, kTypeCount>> by_opcode_;
};

const Table& the_table() {
  static const Table kInstance;
  return kInstance;
}

}  // namespace
}  // namespace formats

std::span<const Form> all_forms() { return formats::the_table().forms(); }

const Form* find_form(Opcode opcode, Type type) { return formats::the_table().find(opcode, type); }

const Form& form_of(Opcode opcode, Type type) {
  if (const Form* form = find_form(opcode, type)) return *form;
  const auto relative = std::ranges::find(all_forms(), opcode, &Form::opcode);
  if (relative == all_forms().end()) internal_error("Valhall has no such instruction");
  internal_error("Valhall's " + std::string(relative->name) + " does not have that type");
}

}  // namespace kiln::mali
