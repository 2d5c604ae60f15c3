#include "base/app/address.h"

#include <arpa/inet.h>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "base/status.h"

namespace gpufarm {

bool Address::loopback() const {
  in_addr numeric{};
  if (inet_pton(AF_INET, host.c_str(), &numeric) == 1)
    return ntohl(numeric.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
  return host == "[::1]" || absl::EqualsIgnoreCase(host, "localhost");
}

absl::StatusOr<Address> ParseAddress(absl::string_view text) {
  const size_t colon = text.rfind(':');
  Address address{std::string(text.substr(0, colon))};
  if (colon == absl::string_view::npos || colon == 0 ||
      text.find_first_of("/ \t\r\n") != absl::string_view::npos ||
      !absl::SimpleAtoi(text.substr(colon + 1), &address.port) || address.port < 0 ||
      address.port > 65535) {
    return BadInput("the address '", text, "' should be HOST:PORT");
  }
  return address;
}

}  // namespace gpufarm
