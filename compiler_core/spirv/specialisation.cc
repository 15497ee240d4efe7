// Reads the values that users give to specialisation constants.

#include "compiler_core/spirv/specialisation.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <optional>

namespace kiln::spirv {
namespace {

using Kind = SpecConstant::Kind;

// The whole of `text` as a number, if it is one and in range.
template <typename Number, typename... Base>
std::optional<Number> parse_number(std::string_view text, Base... base) {
  Number number{};
  const char* end = std::to_address(text.end());
  const auto result = std::from_chars(std::to_address(text.begin()), end, number, base...);
  if (result.ec != std::errc() || result.ptr != end) return std::nullopt;
  return number;
}

// Either signedness is taken for either kind, because only the instructions that use an integer
// give it a sign, and kernels declare none.
std::optional<uint64_t> parse_integer(std::string_view text, int bits) {
  const bool negative = text.starts_with('-');
  if (negative) text.remove_prefix(1);
  const std::optional<uint64_t> magnitude = text.starts_with("0x")
                                                ? parse_number<uint64_t>(text.substr(2), 16)
                                                : parse_number<uint64_t>(text, 10);
  const uint64_t mask = UINT64_MAX >> (64 - bits);
  if (!magnitude || *magnitude > (negative ? mask / 2 + 1 : mask)) return std::nullopt;
  return (negative ? -*magnitude : *magnitude) & mask;
}

std::optional<uint64_t> parse_bool(const std::string& text) {
  if (text.starts_with("0x")) {
    const std::optional<uint64_t> bits = parse_integer(text, 64);
    return bits ? std::optional<uint64_t>(*bits != 0) : std::nullopt;
  }
  bool value = false;
  if (!absl::SimpleAtob(text, &value)) return std::nullopt;
  return value;
}

// Rounds to nearest even. Nothing if a finite value is too large.
std::optional<uint64_t> to_half(double value) {
  constexpr int kFractionBits = 10;
  constexpr int kMinExponent = -14;
  constexpr uint64_t kInfinity = 0x7c00;
  constexpr uint64_t kQuietNan = 0x7e00;
  const uint64_t sign = std::signbit(value) ? 0x8000 : 0;
  if (!std::isfinite(value)) return sign | (std::isnan(value) ? kQuietNan : kInfinity);
  const int exponent = std::max(std::ilogb(value), kMinExponent);
  const double significand = std::rint(std::ldexp(std::abs(value), kFractionBits - exponent));
  // The significand's leading bit adds the last one to the exponent field.
  const uint64_t magnitude = (static_cast<uint64_t>(exponent - kMinExponent) << kFractionBits) +
                             static_cast<uint64_t>(significand);
  if (magnitude >= kInfinity) return std::nullopt;
  return sign | magnitude;
}

std::optional<uint64_t> parse_float(std::string_view text, int bits) {
  if (text.starts_with("0x")) return parse_integer(text, bits);
  if (text.ends_with('f') && !text.ends_with("inf")) text.remove_suffix(1);
  if (bits == 32) {
    const std::optional<float> value = parse_number<float>(text);
    if (!value) return std::nullopt;
    return std::bit_cast<uint32_t>(*value);
  }
  const std::optional<double> value = parse_number<double>(text);
  if (!value) return std::nullopt;
  return bits == 16 ? to_half(*value) : std::bit_cast<uint64_t>(*value);
}

std::string describe_type(const SpecConstant& constant) {
  if (constant.kind == Kind::kBool) return "true or false";
  return absl::StrCat(constant.kind == Kind::kFloat ? "a float" : "an integer", " of ",
                      constant.bits, " bits");
}

}  // namespace

std::optional<uint64_t> parse_scalar(Kind kind, int bits, const std::string& typed) {
  if (bits < 1 || bits > 64) return std::nullopt;
  std::string text = absl::AsciiStrToLower(absl::StripAsciiWhitespace(typed));
  if (text.starts_with('+')) text.erase(0, 1);
  if (kind == Kind::kBool) return parse_bool(text);
  if (kind == Kind::kFloat) return parse_float(text, bits);
  return parse_integer(text, bits);
}

absl::StatusOr<Specialisation> parse_specialisation(const std::vector<SpecConstant>& constants,
                                                    const std::map<SpecId, std::string>& values) {
  Specialisation specialisation;
  // Several constants may share one id, each with its own default.
  std::map<SpecId, uint64_t> given;
  for (const SpecConstant& constant : constants) {
    const auto text = values.find(constant.id);
    if (text == values.end()) continue;
    const auto refuse = [&](const std::string& reason) {
      return absl::InvalidArgumentError(
          absl::StrCat("specialisation constant ", static_cast<uint32_t>(constant.id), " ", reason,
                       " \"", absl::CHexEscape(text->second), "\""));
    };
    const std::optional<uint64_t> bits = parse_scalar(constant.kind, constant.bits, text->second);
    if (!bits) return refuse(absl::StrCat("takes ", describe_type(constant), ", not"));
    if (given.try_emplace(constant.id, *bits).first->second != *bits) {
      return refuse("has several types, so give its bits in hexadecimal instead of");
    }
    if (*bits != constant.default_value) specialisation[constant.id] = *bits;
  }
  return specialisation;
}

}  // namespace kiln::spirv
