#include "agent/daemon/spool.h"

#include "absl/strings/numbers.h"
#include "base/app/log.h"
#include "base/status.h"

namespace gpufarm {
namespace {

std::optional<v1::Report> ReadReport(const fs::path& file) {
  v1::Report report;
  if (!report.ParseFromString(ReadFile(file).value_or("")) || report.attempt().empty())
    return std::nullopt;
  return report;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Spool>> Spool::Open(const fs::path& folder, uint64_t most_bytes) {
  RETURN_IF_ERROR(MakeFolders(folder));
  std::unique_ptr<Spool> spool(new Spool(folder, most_bytes));
  std::error_code ignored;
  const std::set<fs::path> files(fs::directory_iterator(folder, ignored), {});
  std::set<std::string> unfinished;
  for (const fs::path& file : files) {
    uint64_t number = 0;
    // Half written when an earlier agent died.
    if (file.stem().extension() == ".report") fs::remove(file, ignored);
    if (!absl::SimpleAtoi(file.stem().string(), &number)) continue;
    spool->next_number_ = std::max(spool->next_number_.load(), number + 1);
    if (file.extension() != ".report") continue;
    const v1::Report report = ReadReport(file).value_or(v1::Report());
    spool->bytes_ +=
        spool->entries_.emplace_back(Entry{file, report.attempt(), report.ByteSizeLong()}).bytes;
    if (report.has_result()) unfinished.insert(report.attempt());
    if (report.has_end()) unfinished.erase(report.attempt());
  }
  for (const std::string& attempt : unfinished) {
    v1::Report end;
    end.set_attempt(attempt);
    end.mutable_end()->set_error("the agent restarted");
    end.mutable_end()->set_crashed(true);
    spool->Add(end);
  }
  return spool;
}

void Spool::Add(const v1::Report& report) {
  const std::string bytes = report.SerializeAsString();
  fs::path file = folder_ / absl::StrCat(absl::Dec(next_number_++, absl::kZeroPad20), ".report");
  // Before the lock, so that no device waits for another's write to reach the disk.
  const absl::Status written = WriteFile(file, bytes, fs::perms{0600});
  const std::lock_guard lock(mutex_);
  entries_.push_back({std::move(file), report.attempt(), bytes.size()});
  bytes_ += bytes.size();
  if (written.ok()) return;
  LogWarning("a report waits in memory: ", written.message());
  entries_.back().unwritten = report;
  ++unwritten_;
}

bool Spool::full() const {
  const std::lock_guard lock(mutex_);
  return bytes_ >= most_bytes_ || unwritten_ > 0;
}

bool Spool::empty() const {
  const std::lock_guard lock(mutex_);
  return entries_.empty();
}

std::set<std::string> Spool::Attempts() const {
  const std::lock_guard lock(mutex_);
  std::set<std::string> attempts;
  for (const Entry& entry : entries_) {
    if (!entry.attempt.empty()) attempts.insert(entry.attempt);
  }
  return attempts;
}

std::optional<v1::Report> Spool::Peek() {
  while (true) {
    std::unique_lock lock(mutex_);
    if (entries_.empty()) return std::nullopt;
    if (entries_.front().unwritten) return entries_.front().unwritten;
    const fs::path file = entries_.front().file;
    lock.unlock();
    if (std::optional<v1::Report> report = ReadReport(file)) return report;
    LogError(file.string(), " is damaged, and is set aside");
    SetOldestAside();
  }
}

std::vector<v1::Report> Spool::PeekSeveral(size_t most, uint64_t most_bytes) {
  std::vector<v1::Report> reports;
  uint64_t bytes = 0;
  for (std::optional<v1::Report> report = Peek(); report;) {
    bytes += reports.emplace_back(*std::move(report)).ByteSizeLong();
    std::unique_lock lock(mutex_);
    if (reports.size() >= std::min(most, entries_.size())) break;
    const Entry next = entries_[reports.size()];
    lock.unlock();
    if (bytes + next.bytes > most_bytes) break;
    report = next.unwritten ? next.unwritten : ReadReport(next.file);
  }
  return reports;
}

fs::path Spool::PopOldest() {
  const std::lock_guard lock(mutex_);
  Entry entry = std::move(entries_.front());
  entries_.pop_front();
  bytes_ -= entry.bytes;
  if (entry.unwritten) --unwritten_;
  return std::move(entry.file);
}

void Spool::RemoveOldest() {
  std::error_code ignored;  // If it stays, it is sent again, which is safe.
  fs::remove(PopOldest(), ignored);
}

void Spool::SetOldestAside() {
  const fs::path file = PopOldest();
  std::error_code ignored;
  fs::rename(file, fs::path(file).replace_extension(".refused"), ignored);
  TrimRefused();
}

void Spool::TrimRefused() const {
  std::error_code ignored;
  const std::set<fs::path, std::greater<>> newest_first(fs::directory_iterator(folder_, ignored),
                                                        {});
  uint64_t kept = 0;
  for (const fs::path& file : newest_first) {
    if (file.extension() != ".refused") continue;
    const bool is_newest = kept == 0;
    kept += fs::file_size(file, ignored);
    if (kept > most_bytes_ / 4 && !is_newest) fs::remove(file, ignored);
  }
}

}  // namespace gpufarm
