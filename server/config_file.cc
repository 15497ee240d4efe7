#include "server/config_file.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <toml++/toml.h>

#include <filesystem>
#include <iterator>

#include "cache/toml_depth.h"

namespace kiln::server {
namespace {

class TomlFlags final : public CLI::Config {
 public:
  explicit TomlFlags(const CLI::App& app) : app_(app) {}

  std::vector<CLI::ConfigItem> from_config(std::istream& file) const override {
    const std::string text(std::istreambuf_iterator<char>(file), {});
    if (const absl::Status status = cache::check_depth_of_keys(text); !status.ok())
      throw CLI::ConfigError(absl::StrCat(path().string(), ": ", status.message()));
    toml::table table;
    try {
      table = toml::parse(text);
    } catch (const toml::parse_error& error) {
      throw fault(error.source(), std::string(error.description()));
    }
    std::vector<CLI::ConfigItem> items;
    for (const auto& [key, value] : table) {
      items.push_back({.name = std::string(key.str()), .inputs = inputs_of(flag_of(key), value)});
    }
    return items;
  }

  // Kiln never writes the file.
  std::string to_config(const CLI::App*, bool, bool, std::string) const override { return ""; }

 private:
  std::filesystem::path path() const { return app_.get_config_ptr()->as<std::string>(); }

  CLI::ConfigError fault(const toml::source_region& place, const std::string& cause) const {
    return CLI::ConfigError(absl::StrCat(path().string(), ":", place.begin.line, ": ", cause));
  }

  const CLI::Option* find_flag(const std::string& name) const {
    const CLI::Option* const flag = app_.get_option_no_throw("--" + name);
    return flag != nullptr && flag->get_configurable() ? flag : nullptr;
  }

  const CLI::Option& flag_of(const toml::key& key) const {
    const std::string name(key.str());
    if (const CLI::Option* const flag = find_flag(name)) return *flag;
    const std::string dashed = absl::StrReplaceAll(name, {{"_", "-"}});
    throw fault(key.source(), absl::StrCat("unknown key '", name, "'; ",
                                           find_flag(dashed) != nullptr
                                               ? "did you mean '" + dashed + "'?"
                                               : "keys are the flags of `kilnd --help`"));
  }

  std::vector<std::string> inputs_of(const CLI::Option& flag, const toml::node& value) const {
    if (!value.is_array() || flag.get_items_expected_max() <= 1) return {text_of(flag, value)};
    std::vector<std::string> inputs;
    for (const toml::node& item : *value.as_array()) inputs.push_back(text_of(flag, item));
    return inputs;
  }

  std::string text_of(const CLI::Option& flag, const toml::node& value) const {
    if (const toml::value<std::string>* const text = value.as_string()) {
      const std::string type = flag.get_type_name();
      const bool is_path = type.starts_with("FILE") || type.starts_with("DIR");
      return is_path && !text->get().empty() ? (path().parent_path() / text->get()).string()
                                             : text->get();
    }
    if (value.is_integer()) return absl::StrCat(value.as_integer()->get());
    if (value.is_floating_point()) return absl::StrCat(value.as_floating_point()->get());
    if (value.is_boolean()) return value.as_boolean()->get() ? "true" : "false";
    throw fault(value.source(), absl::StrCat("'", flag.get_single_name(),
                                             "' takes a string, a number, true or false"));
  }

  const CLI::App& app_;
};

}  // namespace

void declare_config_file(CLI::App& app) {
  app.config_formatter(std::make_shared<TomlFlags>(app));
  app.set_config("--config", "", "A TOML file whose keys are these flags")->type_name("FILE");
}

}  // namespace kiln::server
