// Messages and results as text, on standard output.

#pragma once

#include <absl/status/status.h>
#include <kiln/v1/service.pb.h>

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

namespace kiln::cli {

std::string one_line(const nlohmann::ordered_json& json);

// For messages of strings and numbers: as JSON, or a field to a line.
nlohmann::ordered_json fields_of(const google::protobuf::Message& message);
void print_table(const google::protobuf::Message& message);

struct ResultLine {
  const std::string& path;
  const std::string& variant;
  const std::string& target;
  const v1::Result& result;
  // The file that was written, if any.
  const std::string& output;
};

std::string to_json(const ResultLine& line);

// On standard error.
void print_error(const absl::Status& failure);
void print_failure(const std::string& subject, v1::Outcome outcome, const std::string& message);

// A compiler's errors and warnings, on standard error.
void print_log(const std::string& log);

// From seconds since 1970.
std::string format_time(int64_t seconds);

// With control characters escaped, so that a file's name or content cannot steer the terminal.
std::string printable(std::string_view text);

}  // namespace kiln::cli
