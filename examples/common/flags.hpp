// What the examples' command lines share. Only for files that use CLI11 anyway.
#pragma once

#include <CLI/CLI.hpp>
#include <map>

#include "common/errors.hpp"
#include "common/files.hpp"
#include "table/table.hpp"

namespace example {

template <class Count>
CLI::Option* add_count(CLI::App& app, const char* flag, Count& count, int least, int most, const char* help) {
  return app.add_option(flag, count, help)->check(CLI::Range(least, most))->capture_default_str();
}

/// A flag whose values stand between commas.
template <class T>
CLI::Option* add_list(CLI::App& app, const char* flag, std::vector<T>& values, const char* help) {
  return app.add_option(flag, values, help)->delimiter(',')->allow_extra_args(false);
}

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
    refuse(failure.what(), " (--help lists the flags)");
  }
  return true;
}

/// Unlike CLI11's range check, this refuses NaN.
inline void check_between(const char* flag, std::optional<double> value, double low, double high) {
  if (!value || (*value >= low && *value <= high)) return;
  refuse(flag, ": ", *value, " is not between ", low, " and ", high);
}

inline void check_apart(const char* flag, const std::optional<std::string>& written, const char* role,
                        const std::optional<std::string>& kept) {
  if (written && kept && is_same_file(*written, *kept)) refuse(flag, " would overwrite the ", role, " ", *kept);
}

}  // namespace example
