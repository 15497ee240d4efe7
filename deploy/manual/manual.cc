#include "deploy/manual/manual.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <span>

namespace kiln::deploy {
namespace {

constexpr std::string_view kManPage = "--man-page";
constexpr std::string_view kComplete = "--complete";

// CLI11 leaves what has no group out of the help.
template <typename Item>
bool is_listed(const Item* item) {
  return !item->get_group().empty();
}

std::vector<const CLI::App*> commands_of(const CLI::App& app) {
  return app.get_subcommands(is_listed<CLI::App>);
}

std::vector<const CLI::Option*> options_of(const CLI::App& app) {
  return app.get_options(is_listed<CLI::Option>);
}

bool takes_value(const CLI::Option& option) { return option.get_items_expected_max() > 0; }

// A type name is the like of "TEXT:{debug,info}" or "UINT:POSITIVE".
std::vector<std::string> choices_of(const CLI::Option& option) {
  const std::string type = option.get_type_name();
  const size_t start = type.find('{');
  if (start == std::string::npos) return {};
  return absl::StrSplit(type.substr(start + 1, type.find('}') - start - 1), ',');
}

std::string roff(const std::string& text) {
  return "\\&" + absl::StrReplaceAll(text, {{"\\", "\\e"}, {"-", "\\-"}, {"\n", " "}});
}

std::string write_option(const CLI::Option& option) {
  std::string text = ".TP\n\\fB" + roff(option.get_name()) + "\\fR";
  if (option.nonpositional() && takes_value(option)) {
    const std::string type = option.get_type_name();
    const size_t end = choices_of(option).empty() ? type.find(':') : std::string::npos;
    const size_t start = choices_of(option).empty() ? 0 : type.find('{');
    absl::StrAppend(&text, " \\fI", roff(type.substr(start, end)), "\\fR");
  }
  std::string meaning = option.get_description() + ".";
  if (option.get_required()) meaning += " Required.";
  if (!option.get_default_str().empty()) meaning += " Default: " + option.get_default_str() + ".";
  if (!option.get_envname().empty()) meaning += " Also set by " + option.get_envname() + ".";
  return absl::StrCat(text, "\n", roff(meaning), "\n");
}

// Those that the program itself takes are not repeated for each command.
std::string write_options(const CLI::App& app) {
  const CLI::App* program = &app;
  while (program->get_parent() != nullptr) program = program->get_parent();
  std::string text;
  for (const CLI::Option* const option : options_of(app)) {
    const CLI::Option* const general = program->get_option_no_throw(option->get_name());
    if (general == nullptr || general == option) text += write_option(*option);
  }
  return text;
}

std::string write_commands(const CLI::App& app, const std::string& words_before) {
  std::string text;
  for (const CLI::App* const command : commands_of(app)) {
    const std::string words = absl::StrCat(words_before, " ", command->get_name());
    absl::StrAppend(&text, ".SS ", roff(words), "\n", roff(command->get_description()), ".\n",
                    write_options(*command), write_commands(*command, words));
  }
  return text;
}

std::string write_man_page(const CLI::App& app, const Manual& manual) {
  const std::string& name = app.get_name();
  const std::string commands = write_commands(app, name);
  return absl::StrCat(".TH ", absl::AsciiStrToUpper(name), " ", manual.section,
                      " \"\" \"Kiln " KILN_VERSION "\"\n.SH NAME\n", name, " \\- ",
                      roff(app.get_description()), "\n.SH SYNOPSIS\n.B ", name,
                      commands.empty() ? "" : "\n.I COMMAND", "\n.RI [ OPTION ]...\n.SH OPTIONS\n",
                      write_options(app), commands.empty() ? "" : ".SH COMMANDS\n", commands,
                      manual.last_sections);
}

const CLI::App& chosen_command(const CLI::App& program, std::span<const std::string> words) {
  const CLI::App* chosen = &program;
  for (size_t i = 0; i < words.size(); ++i) {
    const std::vector<const CLI::App*> commands = commands_of(*chosen);
    const auto command = std::ranges::find(commands, words[i], &CLI::App::get_name);
    const CLI::Option* const flag = chosen->get_option_no_throw(words[i]);
    if (command != commands.end()) {
      chosen = *command;
    } else if (flag != nullptr && flag->nonpositional() && takes_value(*flag)) {
      ++i;
    }
  }
  return *chosen;
}

std::string complete(const CLI::App& app, const Manual& manual, std::vector<std::string> words) {
  if (words.empty()) return "";
  const std::string typed = std::move(words.back());
  words.pop_back();
  std::string lines;
  const auto offer = [&](const std::string& word, const std::string& meaning) {
    if (word.starts_with(typed)) absl::StrAppend(&lines, word, "\t", meaning, "\n");
  };

  const CLI::App& command = chosen_command(app, words);
  const CLI::Option* const flag = !words.empty() && words.back().starts_with("--")
                                      ? command.get_option_no_throw(words.back())
                                      : nullptr;
  if (flag != nullptr && takes_value(*flag)) {
    const auto suggested = manual.suggestions.find(flag->get_single_name());
    // A list goes on after its last comma.
    const std::string earlier = typed.substr(0, typed.rfind(',') + 1);
    for (const std::string& value :
         suggested != manual.suggestions.end() ? suggested->second : choices_of(*flag)) {
      offer(earlier + value, "");
    }
  } else if (typed.starts_with('-')) {
    for (const CLI::Option* const option : options_of(command)) {
      offer(option->get_name(), option->get_description());
    }
  } else {
    for (const CLI::App* const next : commands_of(command)) {
      offer(next->get_name(), next->get_description());
    }
  }
  return lines;
}

}  // namespace

bool asks_for_manual(int argc, char** argv) {
  return argc > 1 && (argv[1] == kManPage || argv[1] == kComplete);
}

std::string answer_from_manual(const CLI::App& app, const Manual& manual, int argc, char** argv) {
  return argv[1] == kManPage ? write_man_page(app, manual)
                             : complete(app, manual, {argv + 2, argv + argc});
}

}  // namespace kiln::deploy
