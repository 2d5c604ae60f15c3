#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "store/sql/values.h"

namespace gpufarm {

// One session with PostgreSQL, for one thread at a time. It hides libpqxx, its exceptions and the
// differences between its versions.
//
// Errors: Unavailable, the connection is lost; Aborted, a deadlock; InvalidArgument, a value that
// PostgreSQL cannot store; AlreadyExists and NotFound, a unique or foreign key; else Internal.
class Connection {
 public:
  // `url` is a libpq connection string or URI.
  static absl::StatusOr<std::unique_ptr<Connection>> Open(const std::string& url);
  ~Connection();

  // `statement` is a literal, which is prepared on first use; everything else goes in `values`.
  absl::StatusOr<Rows> Query(const char* statement, const std::vector<SqlValue>& values = {});
  absl::Status Execute(const char* statement, const std::vector<SqlValue>& values = {}) {
    return Query(statement, values).status();
  }
  // For a statement that was put together (see Bindings): it is planned for these values alone.
  absl::StatusOr<Rows> QueryOnce(const std::string& statement, const std::vector<SqlValue>& values);
  // For a statement that returns one integer, such as a new id.
  absl::StatusOr<int64_t> QueryInteger(const char* statement,
                                       const std::vector<SqlValue>& values = {});
  // The same for any number of rows.
  absl::StatusOr<std::vector<int64_t>> QueryIntegers(const char* statement,
                                                     const std::vector<SqlValue>& values = {});
  // Several statements with no values.
  absl::Status ExecuteScript(const std::string& script);

  // Subscribes to `channel`. Notifications are delivered during AwaitNotifications.
  absl::Status Listen(const std::string& channel, std::function<void(const std::string&)> receive);
  absl::Status AwaitNotifications(absl::Duration timeout);

  bool broken() const { return broken_; }

 private:
  struct Session;
  Connection();
  absl::Status Catching(const std::function<void()>& work);

  std::unique_ptr<Session> session_;
  bool broken_ = false;
};

}  // namespace gpufarm
