#include "base/app/log.h"

#include <spdlog/cfg/env.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include <atomic>
#include <nlohmann/json.hpp>

#include "base/app/table.h"

namespace gpufarm {
namespace {

std::atomic<bool> log_as_json = false;

spdlog::logger& Logger() {
  static const std::shared_ptr<spdlog::logger> kLogger = [] {
    spdlog::cfg::load_env_levels();
    auto logger = spdlog::stderr_color_mt("gpufarm");
    logger->set_pattern("%Y-%m-%dT%T.%e %^%l%$ %v");
    return logger;
  }();
  return *kLogger;
}

std::string JsonMember(absl::string_view name, absl::string_view value) {
  return absl::StrCat(",\"", name, "\":",
                      nlohmann::json(std::string(value))
                          .dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
}

}  // namespace

void LogAsJson() {
  Logger().set_pattern(R"({"time":"%Y-%m-%dT%T.%e%z","level":"%l"%v})");
  log_as_json = true;
}

void LogLine(LogLevel level, absl::string_view message, const LogFields& fields) {
  std::string line = log_as_json ? JsonMember("message", message) : Printable(message);
  for (const auto& [name, value] : fields)
    line += log_as_json ? JsonMember(name, value) : absl::StrCat(" ", name, "=", Printable(value));
  Logger().log(level == LogLevel::kInfo      ? spdlog::level::info
               : level == LogLevel::kWarning ? spdlog::level::warn
                                             : spdlog::level::err,
               spdlog::string_view_t(line));
}

}  // namespace gpufarm
