#pragma once

#include <string>
#include <vector>

namespace gpufarm {

// A list of arguments or variables as C takes it. It points into `texts`.
inline std::vector<char*> NullTerminated(std::vector<std::string>& texts) {
  std::vector<char*> pointers(texts.size() + 1);
  for (size_t i = 0; i < texts.size(); ++i) pointers[i] = texts[i].data();
  return pointers;
}

}  // namespace gpufarm
