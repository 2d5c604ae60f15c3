#include "tests/support/database/test_database.h"

#include <csignal>

#include "store/operating/private_cluster.h"
#include "tests/support/matchers.h"
#include "tests/support/paths.h"

namespace gpufarm {

std::string NewDatabaseUrl() {
  std::signal(SIGPIPE, SIG_IGN);
  static const Scratch kFolder;
  static const std::unique_ptr<PrivateCluster> kCluster =
      PrivateCluster::Start(kFolder.path() / "postgres").value();
  static int count = 0;
  const std::string name = absl::StrCat("test", count++);
  EXPECT_OK(Connection::Open(kCluster->Url()).value()->ExecuteScript("CREATE DATABASE " + name));
  return kCluster->Url(name);
}

std::string QueryText(Database& database, const char* statement) {
  return database.Transact([&](Transaction& tx) { return tx.Query(statement); })
      .value()
      .at(0)
      .Text(0);
}

}  // namespace gpufarm
