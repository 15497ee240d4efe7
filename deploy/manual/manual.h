// A program's man page and shell completion, read from the flags that it declares.

#pragma once

#include <CLI/CLI.hpp>
#include <map>
#include <string>
#include <vector>

namespace kiln::deploy {

struct Manual {
  // Of the man pages: 1 for commands, 8 for daemons.
  int section;
  // In roff, for the end of the page.
  std::string last_sections;
  // What to offer for flags such as "target" that take more than a fixed few values.
  std::map<std::string, std::vector<std::string>> suggestions;
};

// Whether the first argument is one of those below.
bool asks_for_manual(int argc, char** argv);

// `--man-page` gives the page. `--complete WORD...` gives the words that the last may become, each
// on a line with a tab and its meaning; if there are none, the shell offers files.
std::string answer_from_manual(const CLI::App& app, const Manual& manual, int argc, char** argv);

}  // namespace kiln::deploy
