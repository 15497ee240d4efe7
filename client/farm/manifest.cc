#include "client/farm/manifest.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <google/protobuf/util/json_util.h>
#include <toml++/toml.h>

#include <algorithm>
#include <charconv>
#include <set>
#include <sstream>

#include "cache/file.h"
#include "cache/toml_depth.h"
#include "compiler_core/support/status.h"
#include "proto/protocol.h"

namespace kiln::client {
namespace {

[[noreturn]] void refuse(const toml::node& where, const std::string& cause) {
  refuse_invalid(absl::StrCat("line ", where.source().begin.line, ": ", cause));
}

template <typename Kind>
const auto& as(const toml::node& node, std::string_view key, const char* kind) {
  if (!node.is<Kind>()) refuse(node, absl::StrCat("'", std::string(key), "' must be ", kind));
  return *node.as<Kind>();
}

std::string as_text(const toml::node& node, std::string_view key) {
  return as<std::string>(node, key, "a string").get();
}

// What a table says, with what those around it say where it is silent.
struct Layer {
  std::string name;
  v1::Selection selection;
  std::string build_options;
  // Each has one value, or a list of them to try in turn.
  std::map<uint32_t, const toml::node*> constants;
  toml::table options;
  toml::table state;
};

template <typename Message>
Message to_message(const toml::table& table, const toml::node& where, const char* what) {
  std::ostringstream json;
  json << toml::json_formatter(table);
  Message message;
  const auto parsed = google::protobuf::util::JsonStringToMessage(json.str(), &message);
  if (!parsed.ok()) refuse(where, absl::StrCat("not ", what, ": ", std::string(parsed.message())));
  return message;
}

template <typename Message>
void overlay(const toml::node& node, std::string_view key, toml::table& table, const char* what) {
  const toml::table& given = as<toml::table>(node, key, "a table");
  to_message<Message>(given, node, what);
  for (const auto& [name, value] : given) {
    // Protobuf takes two spellings of each name.
    const auto* const field = Message::descriptor()->FindFieldByCamelcaseName(std::string(name));
    table.insert_or_assign(field != nullptr ? field->name() : std::string(name), value);
  }
}

v1::Stage as_stage(const toml::node& node) {
  const std::string name = as_text(node, "stage");
  for (int number = v1::STAGE_VERTEX; number <= v1::Stage_MAX; ++number) {
    if (protocol::name_of(static_cast<v1::Stage>(number)) == name)
      return static_cast<v1::Stage>(number);
  }
  refuse(node, "there is no stage '" + name + "'");
}

// `others` are the keys that the caller reads.
Layer read_layer(const toml::table& table, Layer layer,
                 std::initializer_list<std::string_view> others) {
  for (const auto& [key, node] : table) {
    if (key == "entry") {
      layer.selection.set_entry(as_text(node, key));
    } else if (key == "stage") {
      layer.selection.set_stage(as_stage(node));
    } else if (key == "cl_options") {
      absl::StrAppend(&layer.build_options, layer.build_options.empty() ? "" : " ",
                      as_text(node, key));
    } else if (key == "options") {
      overlay<v1::CompileOptions>(node, key, layer.options, "compiler options");
    } else if (key == "state") {
      overlay<v1::PipelineState>(node, key, layer.state, "a pipeline state");
    } else if (key == "constants") {
      for (const auto& [name, value] : as<toml::table>(node, key, "a table")) {
        uint32_t id = 0;
        if (!absl::SimpleAtoi(std::string(name), &id))
          refuse(value, "a constant's id must be a number");
        layer.constants[id] = &value;
      }
    } else if (std::ranges::count(others, key.str()) == 0) {
      refuse(node, absl::StrCat("the key '", std::string(key), "' is not known here"));
    }
  }
  return layer;
}

std::string spelling_of(const toml::node& value) {
  if (const auto* const text = value.as_string()) return text->get();
  if (const auto* const flag = value.as_boolean()) return flag->get() ? "true" : "false";
  if (const auto* const integer = value.as_integer()) return std::to_string(integer->get());
  if (!value.is_floating_point())
    refuse(value, "a constant must be a number, a boolean or a string");
  std::array<char, 32> digits{};
  return {digits.data(),
          std::to_chars(digits.begin(), digits.end(), value.as_floating_point()->get()).ptr};
}

void add_constant(Variant& variant, uint32_t id, const toml::node& value) {
  v1::Constant& constant = *variant.selection.add_constants();
  constant.set_id(id);
  constant.set_value(spelling_of(value));
}

class Reader {
 public:
  Manifest read(const toml::table& root) {
    Manifest manifest;
    const Layer defaults = read_layer(root, {}, {"targets", "shader"});
    if (const toml::node* const targets = root.get("targets")) {
      for (const toml::node& target : as<toml::array>(*targets, "targets", "a list")) {
        manifest.targets.push_back(as_text(target, "targets"));
      }
    }
    for (const toml::table* const shader : tables_in(root, "shader")) {
      manifest.shaders.push_back(read_shader(*shader, defaults));
    }
    if (manifest.shaders.empty()) refuse_invalid("the manifest has no [[shader]]");
    return manifest;
  }

 private:
  static std::vector<const toml::table*> tables_in(const toml::table& parent, const char* key) {
    std::vector<const toml::table*> tables;
    if (!parent.contains(key)) return tables;
    constexpr const char* kKind = "a list of tables, in double brackets";
    for (const toml::node& node : as<toml::array>(parent.at(key), key, kKind)) {
      tables.push_back(&as<toml::table>(node, key, kKind));
    }
    return tables;
  }

  static std::string required_text(const toml::table& table, const char* key) {
    if (!table.contains(key)) refuse(table, absl::StrCat("the table needs a '", key, "'"));
    return as_text(table.at(key), key);
  }

  Manifest::Entry read_shader(const toml::table& table, const Layer& defaults) {
    const Layer shader = read_layer(table, defaults, {"path", "variant"});
    Manifest::Entry entry{.path = required_text(table, "path")};
    const std::vector<const toml::table*> variants = tables_in(table, "variant");
    if (variants.empty()) add_combinations(table, shader, entry);
    for (const toml::table* const variant : variants) {
      Layer layer = read_layer(*variant, shader, {"name"});
      layer.name = required_text(*variant, "name");
      add_combinations(*variant, layer, entry);
    }
    return entry;
  }

  void add_combinations(const toml::table& table, const Layer& layer, Manifest::Entry& entry) {
    std::vector<Variant> variants = {
        {.name = layer.name,
         .selection = layer.selection,
         .options = to_message<v1::CompileOptions>(layer.options, table, "compiler options"),
         .state = to_message<v1::PipelineState>(layer.state, table, "a pipeline state"),
         .build_options = layer.build_options}};
    size_t count = 1;
    for (const auto& [id, node] : layer.constants) {
      const toml::array* const values = node->as_array();
      if (values != nullptr && values->empty()) refuse(*node, "the list of values is empty");
      count =
          std::min(count * (values != nullptr ? values->size() : 1), Manifest::kMaxVariants + 1);
    }
    variant_count_ += count;
    if (variant_count_ > Manifest::kMaxVariants) {
      refuse_over_limit(std::string(Manifest::too_many_variants().message()));
    }

    for (const auto& [id, node] : layer.constants) {
      if (!node->is_array()) {
        for (Variant& variant : variants) add_constant(variant, id, *node);
        continue;
      }
      for (const Variant& start : std::exchange(variants, {})) {
        for (const toml::node& value : *node->as_array()) {
          Variant& variant = variants.emplace_back(start);
          add_constant(variant, id, value);
          absl::StrAppend(&variant.name, variant.name.empty() ? "" : ",", id, "=",
                          spelling_of(value));
        }
      }
    }
    for (Variant& variant : variants) {
      // Reports and files tell variants apart by their names.
      const std::string whole =
          absl::StrCat(entry.path, "#", variant.name, "#", variant.selection.entry(), "#",
                       variant.selection.stage());
      if (!names_.insert(whole).second)
        refuse(table, "'" + entry.path + "' is listed twice; give its variants different names");
      entry.variants.push_back(std::make_shared<const Variant>(std::move(variant)));
    }
  }

  size_t variant_count_ = 0;
  std::set<std::string> names_;
};

}  // namespace

absl::Status Manifest::too_many_variants() {
  return absl::ResourceExhaustedError(
      absl::StrCat("the manifest has over ", kMaxVariants, " variants"));
}

absl::StatusOr<Manifest> Manifest::read(const std::filesystem::path& path) {
  const absl::StatusOr<std::string> text = cache::read_file(path);
  if (!text.ok()) return absl::InvalidArgumentError(text.status().message());
  if (text->find('\0') != std::string::npos) {
    return absl::InvalidArgumentError("a manifest must be UTF-8 text; this is binary or UTF-16");
  }
  if (absl::Status status = cache::check_depth_of_keys(*text); !status.ok()) return status;
  try {
    const toml::table root = toml::parse(*text);
    return catch_refusal([&] { return Reader().read(root); });
  } catch (const toml::parse_error& error) {
    return absl::InvalidArgumentError(
        absl::StrCat("line ", error.source().begin.line, ": ", std::string(error.description())));
  }
}

}  // namespace kiln::client
