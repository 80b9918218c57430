// The flags that the table reader's messages name. Only for files that use CLI11 anyway.
#pragma once

#include <CLI/CLI.hpp>
#include <map>

#include "common/table.hpp"

namespace example {

/// Adds `--separator` and `--decimal`. `format` must outlive the parsing.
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

}  // namespace example
