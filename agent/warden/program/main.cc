#include <cstdio>
#include <cstring>

#include "agent/warden/warden.h"

int main(int argc, char** argv) {
  if (argc > 1 && std::strcmp(argv[1], gpufarm::kWardenFlag) == 0)
    return gpufarm::RunWarden(argv + 2);
  std::fputs("gpufarm-warden confines jobs for gpufarm-agent, which starts it.\n", stderr);
  return 2;
}
