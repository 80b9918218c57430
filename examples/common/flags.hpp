// What the examples' command lines share. Only for files that use CLI11 anyway.
#pragma once

#include <CLI/CLI.hpp>
#include <map>
#include <stdexcept>

#include "common/table.hpp"

namespace example {

/// Adds `--separator` and `--decimal`, which the table reader's messages name.
/// `format` must outlive the parsing.
inline void add_table_flags(CLI::App& app, table_format& format) {
  const auto add = [&app](const char* flag, char& chosen, const std::map<std::string, char>& words, const char* help) {
    app.add_option_function<std::string>(
           flag, [&chosen, words](const std::string& word) { chosen = words.at(word); }, help)
        ->check(CLI::IsMember(words));
  };
  add("--separator", format.separator, {{"comma", ','}, {"semicolon", ';'}, {"tab", '\t'}, {"space", ' '}},
      "What parts the file's columns, if the file leaves that open");
  add("--decimal", format.decimal, {{"point", '.'}, {"comma", ','}},
      "The file's decimal mark, if the file leaves that open");
}

/// Returns false if the help was asked for, and printed. Throws on a bad flag.
[[nodiscard]] inline bool parse_flags(CLI::App& app, int argc, const char* const* argv) {
  app.footer("SLUICE_DEVICE=cpu|cuda|cuda:N picks the device.");
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return false;
  } catch (const CLI::ParseError& failure) {
    throw std::invalid_argument(std::string(failure.what()) + " (--help lists the flags)");
  }
  return true;
}

}  // namespace example
