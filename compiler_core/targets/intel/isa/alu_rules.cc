// The rules on the types and regions of arithmetic's operands.

#include "compiler_core/targets/intel/isa/checker.h"
#include "compiler_core/targets/intel/isa/footprint.h"

namespace kiln::intel {
namespace {

// How many bytes of an architecture register's file an operand may use.
unsigned file_bytes(File file) {
  switch (file) {
    case File::kGeneral: return kRegisterCount * kRegisterBytes;
    case File::kAccumulator: return 2 * kRegisterBytes;
    case File::kFlag: return kRegisterBytes + 4;
    default: return kRegisterBytes;
  }
}

class AluChecker : public Checker {
 public:
  using Checker::Checker;

  const char* run() {
    operands();
    if (broken_ != nullptr) return broken_;  // What follows divides by widths.
    placement();
    types();
    opcode_.layout == Layout::kTernary ? ternary() : regions();
    particulars();
    if (gen7_) haswell();
    return broken_;
  }

 private:
  bool reads_type(Type type) const { return (source_types_ & type_bit(type)) != 0; }
  bool has_type(Type type) const { return result_.type == type || reads_type(type); }
  unsigned address_words() const { return gen7_ ? 8 : 16; }
  static unsigned type_bit(Type type) { return 1U << static_cast<unsigned>(type); }

  void operand(const Operand& own) {
    forbid(gen12_ && size_of(own.type) == 8, "Gen12 has no 64-bit types");
    forbid(gen7_ && (own.type == Type::kHF || own.type == Type::kQ || own.type == Type::kUQ),
           "Gen7 has no half floats or 64-bit integers");
    if (own.is_immediate()) return forbid(size_of(own.type) == 1, "no immediate has 8 bits");
    forbid(is_packed_vector(own.type), "only an immediate is a packed vector");
    require(own.offset < kRegisterBytes && (own.offset & (size_of(own.type) - 1)) == 0,
            "an operand is aligned to its type");
    if (own.file != File::kIndirect) return;
    require(own.number < address_words() && own.displacement() >= -512 && own.displacement() < 512,
            "an indirect operand's address or displacement is out of range");
  }

  // That each field has an encoding.
  void operands() {
    operand(result_);
    forbid(result_.is_immediate() || has_modifier(result_), "the destination is a plain register");
    require(result_.region.horizontal != 0 && is_zero_or_power_of_two(result_.region.horizontal, 4),
            "the destination's stride is 1, 2 or 4");
    for (const Operand& source : sources_) {
      operand(source);
      source_types_ |= type_bit(source.type);
      execution_bytes_ = std::max(execution_bytes_, size_of(source.type));
      forbid(source.is_null(), "a source is null");
      if (source.is_immediate()) {
        forbid(has_modifier(source), "an immediate has no modifier");
        continue;
      }
      const bool modifies =
          opcode_.has(OpcodeInfo::kModifiers) || (gen7_ && opcode_.has(OpcodeInfo::kInverts));
      forbid((source.absolute && !modifies) ||
                 (source.negate && !modifies && !opcode_.has(OpcodeInfo::kInverts)),
             "it takes no such source modifier");
      const auto [vertical, width, horizontal] = source.region;
      const bool per_row = vertical == Region::kAddressPerRow && source.file == File::kIndirect;
      require((per_row || is_zero_or_power_of_two(vertical, 32)) && width != 0 &&
                  is_zero_or_power_of_two(width, 16) && is_zero_or_power_of_two(horizontal, 4),
              "a region has no encoding");
    }
  }

  void within_file(const Operand& own, const Extent& extent, unsigned most_registers) {
    if (own.file == File::kIndirect) return;
    require(extent.end <= file_bytes(extent.file), "an operand runs past the end of its file");
    require(extent.register_count() <= most_registers, "an operand spans more than two registers");
  }

  void placement() {
    const Extent written = destination_extent(instruction_);
    within_file(result_, written, instruction_.math == Math::kQuotientAndRemainder ? 4 : 2);
    for (unsigned i = 0; i < sources_.size(); ++i)
      within_file(sources_[i], source_extent(instruction_, i), is(Opcode::kPln) ? 4 : 2);
    require(channels_ * std::max(execution_bytes_, size_of(result_.type)) <= 2 * kRegisterBytes,
            "the channels of its widest type fill more than two registers");
  }

  void types() {
    const bool reads_floats = any_source([](const Operand& own) { return is_float(own.type); });
    const bool reads_integers = any_source([](const Operand& own) { return !is_float(own.type); });
    const bool reads_bytes = reads_type(Type::kB) || reads_type(Type::kUB);
    const unsigned result_bytes = size_of(result_.type);
    forbid(reads_floats && reads_integers, "its sources mix floats and integers");
    forbid(opcode_.has(OpcodeInfo::kIntegers) && (reads_floats || is_float(result_.type)),
           "it takes only integers");
    forbid(opcode_.has(OpcodeInfo::kFloats) && reads_integers, "it takes only floats");
    forbid((result_bytes == 8 && (reads_bytes || reads_type(Type::kHF))) ||
               (execution_bytes_ == 8 && (result_bytes == 1 || result_.type == Type::kHF)),
           "nothing converts between 64 bits and bytes or half floats");
    forbid(reads_type(Type::kDF) && (reads_type(Type::kF) || reads_type(Type::kHF)),
           "its sources mix doubles and other floats");
    for (const Operand& source : sources_.subspan(1))
      forbid(gen12_ && size_of(source.type) == 1, "on Gen12 only src0 can be bytes");
    if (has_type(Type::kF) && has_type(Type::kHF)) mixed_floats();
  }

  void mixed_floats() {
    const bool packed =
        result_.type == Type::kHF && result_.region.horizontal == 1 && channels_ > 1;
    forbid(any_source([](const Operand& own) { return own.file == File::kIndirect; }),
           "mixed floats cannot be indirect");
    const bool reads_halves =
        any_source([](const Operand& own) { return own.type == Type::kHF && !own.is_immediate(); });
    forbid(channels_ > 8 &&
               (packed || (result_.type == Type::kF && reads_halves && !is(Opcode::kMov))),
           "mixed floats have at most 8 channels, unless the result is strided halves");
    forbid(packed && result_.offset % 16 != 0, "packed halves of mixed floats start at 16 bytes");
    forbid(result_.type == Type::kHF && result_.region.horizontal > 2 && channels_ > 1,
           "halves of mixed floats have a stride of 1 or 2");
  }

  void source_region(const Operand& source) {
    const auto [vertical, width, horizontal] = source.region;
    if (instruction_.align16) {
      require((vertical == 0 || vertical == 2 || vertical == 4) && source.offset % 16 == 0,
              "an Align16 source starts at 16 bytes, with a vertical stride of 0, 2 or 4");
      return;
    }
    require(width <= channels_, "a region is wider than the execution size");
    forbid(width == 1 && horizontal != 0, "a region of width 1 has a horizontal stride of 0");
    if (vertical == Region::kAddressPerRow) {
      require(&source == sources_.data(), "only src0 has an address for each row");
      require(source.number + channels_ / width <= address_words(),
              "its rows need more addresses than a0 has");
      return;
    }
    forbid(width == channels_ && horizontal != 0 && vertical != width * horizontal,
           "a region of one row has a vertical stride of its width times its horizontal one");
    forbid(channels_ == 1 && vertical != 0, "one channel has the region <0;1,0>");
    forbid(vertical == 0 && horizontal == 0 && width != 1, "a scalar region has a width of 1");
    if (!source.is_general() || width == 1) return;
    const unsigned size = size_of(source.type);
    const unsigned row_bytes = ((width - 1) * horizontal + 1) * size;
    for (unsigned channel = 0, at = source.offset; channel < channels_; channel += width) {
      require(at % kRegisterBytes + row_bytes <= kRegisterBytes, "a row crosses a register's end");
      at += vertical * size;
    }
  }

  void destination_region() {
    const unsigned size = size_of(result_.type);
    const unsigned step = size * result_.region.horizontal;
    const Operand& last = sources_.back();
    if (is_packed_vector(last.type)) {
      // The manuals ask for just that stride, but IGC also adds a vector of words into dwords.
      const bool fits = step == size_of(last.type) || (step == size && size == 4 && channels_ <= 4);
      require(result_.offset % 16 == 0 && (channels_ == 1 || fits),
              "a packed vector goes to a destination of its own stride, at 16 bytes");
    }
    if (channels_ == 1) return;
    const bool raw_bytes = size == 1 && is(Opcode::kMov) && size_of(last.type) == 1 &&
                           !has_modifier(last) && !instruction_.saturate;
    if (raw_bytes || (has_type(Type::kF) && has_type(Type::kHF))) return;
    const bool converts_half = (result_.type == Type::kHF) != reads_type(Type::kHF) &&
                               !is(Opcode::kCmp) && !is(Opcode::kCmpn);
    const unsigned channel_bytes = converts_half ? 4 : execution_bytes_;
    if (size >= channel_bytes && !converts_half) return;
    require(step == channel_bytes || (size == 1 && step > channel_bytes),
            "a narrower destination is strided to the execution type");
    require(result_.offset % channel_bytes <= (size == 1 ? 1 : 0),
            "a narrower destination is aligned to the execution type");
  }

  // For one or two sources.
  void regions() {
    if (sources_.size() == 2) {
      forbid(sources_[0].is_immediate(), "of two sources, only src1 can be an immediate");
      forbid(sources_[1].is_immediate() && size_of(sources_[1].type) == 8,
             "an immediate of 64 bits must be the only source");
      forbid(!gen12_ && sources_[1].is_architectural(),
             "before Gen12 only src0 is an architecture register");
    }
    for (const Operand& source : sources_)
      if (!source.is_immediate()) source_region(source);
    if (!instruction_.align16) return destination_region();
    const auto is_indirect = [](const Operand& own) { return own.file == File::kIndirect; };
    forbid(is_indirect(result_) || any_source(is_indirect),
           "Kiln has no indirect Align16 operands");
    require(result_.region.horizontal == 1 && result_.offset % 16 == 0,
            "an Align16 destination is packed, and starts at 16 bytes");
  }

  void align16_ternary() {
    require(
        result_.is_general() && !any_source([](const Operand& own) { return !own.is_general(); }),
        "before Gen12 three sources and their destination are general registers");
    const bool mixes = is_float(result_.type) && !has_type(Type::kDF);
    require(size_of(result_.type) >= 4 || result_.type == Type::kHF, "it has no narrow integers");
    forbid(has_type(Type::kQ) || has_type(Type::kUQ), "it has no 64-bit integers");
    forbid(!is_float(result_.type) && (is(Opcode::kMad) || is(Opcode::kCsel)),
           "before Gen12 it takes only floats");
    forbid(is(Opcode::kCsel) && (has_type(Type::kHF) || has_type(Type::kDF)),
           "on Gen9 csel takes only 32-bit floats");
    if (channels_ == 1) {
      // It is encoded as 16 bytes with one element written, which has another bit of each mask.
      require(instruction_.no_mask && !predicated() && (!conditional() || is(Opcode::kCsel)) &&
                  size_of(result_.type) >= 4,
              "before Gen12 three scalar sources need NoMask, no flag and 32 bits or more");
    } else {
      require(channels_ * size_of(result_.type) >= 16 && result_.region.horizontal == 1 &&
                  result_.offset % 16 == 0,
              "before Gen12 the destination of three sources is packed, in units of 16 bytes");
    }
    for (const Operand& source : sources_) {
      require(
          mixes ? is_float(source.type)
                : source.type == sources_[0].type && size_of(source.type) == size_of(result_.type),
          "its sources have one type");
      if (source.region.is_scalar()) {
        forbid(source.type == Type::kDF && channels_ > 2, "Align16 cannot repeat a double");
      } else {
        require(source.region.is_linear() && source.region.step() == 1 && source.offset % 16 == 0,
                "before Gen12 each of three sources is a scalar, or packed and at 16 bytes");
      }
    }
  }

  void align1_ternary() {
    require((result_.is_general() || is_accumulator(result_)) && result_.region.horizontal <= 2 &&
                result_.offset % 8 == 0,
            "the destination of three sources is a register at 8 bytes, with a stride of 1 or 2");
    for (unsigned i = 0; i < kMaxSources; ++i) {
      const Operand& source = sources_[i];
      require(is_float(source.type) == is_float(result_.type), "it cannot convert");
      if (source.is_immediate()) {
        require(i != 1 && size_of(source.type) == 2 && !is_packed_vector(source.type),
                "of three sources, only src0 and src2 can be immediates, of 16 bits");
        continue;
      }
      require(source.is_general() || (i != 2 && is_accumulator(source)),
              "three sources are general registers, or the accumulator as src0 or src1");
      require(source.region.is_linear() && source.region.step() <= 4,
              "each of three sources has one stride, of at most 4");
    }
    forbid(is(Opcode::kMad) && is_dword_integer(sources_[1].type) &&
               is_dword_integer(sources_[2].type),
           "Gen12 cannot multiply two 32-bit integers");
  }

  void ternary() {
    forbid(instruction_.align16, "Align16 is implied");
    gen12_ ? align1_ternary() : align16_ternary();
  }

  void multiply() {
    const Type a = sources_[0].type;
    const Type b = sources_[1].type;
    if (is_float(a)) return;
    forbid(size_of(a) < 4 && size_of(b) == 4, "the 32-bit factor of a mixed product is src0");
    forbid(gen12_ && is_dword_integer(b), "Gen12 cannot multiply two 32-bit integers");
    forbid(size_of(a) == 8 || size_of(b) == 8, "no factor is a 64-bit integer");
    forbid(gen12_ && size_of(a) == 4 && has_modifier(sources_[1]),
           "on Gen12 the narrow factor of a mixed product has no modifier");
    forbid(any_source(is_accumulator), "an integer factor is not the accumulator");
    forbid(
        size_of(a) == 4 && size_of(result_.type) <= 4 && (instruction_.saturate || conditional()),
        "a product of a 32-bit integer has no saturation or condition");
  }

  void math() {
    const Math function = instruction_.math;
    forbid(gen12_ && (function == Math::kDivide || function == Math::kPow),
           "Gen12 has no such math function");
    require(result_.is_general() && !any_source([](const Operand& own) {
              return own.is_architectural() || own.file == File::kIndirect;
            }),
            "math works on general registers");
    forbid(sources_[0].is_immediate(), "math takes no immediate as src0");
    if (function < Math::kQuotientAndRemainder) {
      require(is_float(result_.type) && is_float(sources_[0].type) && !has_type(Type::kDF),
              "that math function takes floats and half floats");
      forbid(has_type(Type::kHF) && channels_ > 8, "math on half floats has at most 8 channels");
      return;
    }
    require(is_dword_integer(result_.type) && source_types_ == type_bit(result_.type),
            "a division's operands are all D or all UD");
    forbid(any_source(has_modifier), "a division has no source modifiers");
    require(channels_ <= 8, "a division has at most 8 channels");
  }

  void particulars() {
    const auto all_dwords = [&] {
      return is_dword_integer(result_.type) &&
             !any_source([](const Operand& own) { return !is_dword_integer(own.type); });
    };
    switch (instruction_.opcode) {
      case Opcode::kCmp:
      case Opcode::kCmpn: require(conditional(), "a comparison has a condition"); break;
      case Opcode::kSel:
        require(predicated() != conditional(), "sel has either a predicate or a condition");
        break;
      case Opcode::kCsel:
        require(conditional() && !predicated(), "csel has a condition and no predicate");
        forbid(any_source(
                   [&](const Operand& own) { return size_of(own.type) != size_of(result_.type); }),
               "csel's operands have one size");
        break;
      case Opcode::kMul: multiply(); break;
      case Opcode::kMath: math(); break;
      case Opcode::kMach:
      case Opcode::kAddc:
      case Opcode::kSubb:
        require(channels_ <= 8, "the accumulator holds eight 32-bit integers");
        require(instruction_.write_accumulator || is(Opcode::kMach), "it needs AccWrEn");
        break;
      case Opcode::kBfe:
      case Opcode::kBfi2:
      case Opcode::kBfrev:
      case Opcode::kFbh:
      case Opcode::kLzd: require(all_dwords(), "it takes only 32-bit integers"); break;
      case Opcode::kFbl: require(all_dwords() || gen7_, "it takes only 32-bit integers"); break;
      case Opcode::kPln:
        require(channels_ == 8 || channels_ == 16, "pln has 8 or 16 channels");
        require(sources_[0].offset % 16 == 0 && sources_[1].offset == 0,
                "pln's plane starts at 16 bytes, and its coordinates at a register");
        break;
      default: break;
    }
  }

  // The second register of a result takes its sources from the next register too.
  void haswell_regions() {
    if (destination_extent(instruction_).register_count() < 2 || is(Opcode::kPln)) return;
    for (unsigned i = 0; i < sources_.size(); ++i) {
      const Operand& source = sources_[i];
      const bool widens_words = i == 0 && size_of(source.type) == 2 && source.region.step() == 1 &&
                                size_of(result_.type) == 4;
      require(!source.is_general() || source.region.is_scalar() || widens_words ||
                  size_of(source.type) == 8 || size_of(result_.type) == 8 ||
                  source_extent(instruction_, i).register_count() == 2,
              "on Gen7 a result of two registers needs sources of two, or scalars");
    }
  }

  void haswell() {
    haswell_regions();
    forbid(
        (is(Opcode::kCmp) || is(Opcode::kCmpn)) && result_.is_null() && !instruction_.switch_thread,
        "on Gen7 a comparison with no destination needs Switch");
    forbid(is(Opcode::kMath) && sources_.back().is_immediate(), "on Gen7 math takes no immediate");
    require((sources_[0].is_immediate() && size_of(sources_[0].type) == 8) == is(Opcode::kDim),
            "on Gen7 dim, and nothing else, has an immediate of 64 bits");
    forbid(is(Opcode::kDim) && (predicated() || conditional()),
           "dim's immediate leaves no room to name a flag");
    forbid(opcode_.has(OpcodeInfo::kDots) && !instruction_.align16, "a dot product is Align16");
  }

  unsigned source_types_ = 0;     // A bit for each.
  unsigned execution_bytes_ = 2;  // Of the widest source. Bytes are worked on as words.
};

}  // namespace

const char* broken_alu_rule(const Instruction& instruction, Generation generation) {
  return AluChecker(instruction, generation).run();
}

}  // namespace kiln::intel
