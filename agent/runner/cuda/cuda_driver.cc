#include "agent/runner/cuda/cuda_driver.h"

#include <cstdlib>

#include "agent/runner/backend.h"

namespace gpufarm {
namespace {

absl::StatusCode CodeOfCudaResult(int result) {
  switch (result) {
    case 200:  // INVALID_IMAGE
    case 209:  // NO_BINARY_FOR_GPU
    case 218:  // INVALID_PTX
    case 222:  // UNSUPPORTED_PTX_VERSION
    case 500:  // NOT_FOUND
      return kCompileError;
    case 1:    // INVALID_VALUE
    case 2:    // OUT_OF_MEMORY
    case 701:  // LAUNCH_OUT_OF_RESOURCES
    case 801:  // NOT_SUPPORTED
    case 912:  // INVALID_CLUSTER_SIZE
      return kLaunchError;
    case 700:  // ILLEGAL_ADDRESS
    case 710:  // ASSERT
    case 714:  // HARDWARE_STACK_ERROR
    case 715:  // ILLEGAL_INSTRUCTION
    case 716:  // MISALIGNED_ADDRESS
    case 717:  // INVALID_ADDRESS_SPACE
    case 718:  // INVALID_PC
    case 719:  // LAUNCH_FAILED
    case 721:  // TENSOR_MEMORY_LEAK
      return kCrashed;
    case 702:  // LAUNCH_TIMEOUT, from a display's watchdog
      return kTimedOut;
    default:
      return absl::StatusCode::kUnavailable;
  }
}

}  // namespace

absl::StatusOr<const CudaDriver*> CudaDriver::Get() {
  static const absl::StatusOr<CudaDriver> driver = []() -> absl::StatusOr<CudaDriver> {
    ASSIGN_OR_RETURN(const DynamicLibrary code, DynamicLibrary::Open("libcuda.so.1"));
    const CudaDriver loaded{code};
    // The runner has one stream. The usual eight queues double what a context costs to make and
    // end.
    setenv("CUDA_DEVICE_MAX_CONNECTIONS", "1", 0);
    RETURN_IF_ERROR(loaded.init(0));
    return loaded;
  }();
  if (!driver.ok()) return driver.status();
  return &*driver;
}

absl::Status CudaDriver::Error(const DynamicLibrary& library, int result) {
  const auto look_up = [&](const char* function_name) -> std::string {
    int (*describe)(int, const char**) = nullptr;
    const char* text = nullptr;
    if (library.Find(function_name, describe)) describe(result, &text);
    return text == nullptr ? absl::StrCat("error ", result) : text;
  };
  return {CodeOfCudaResult(result),
          absl::StrCat(look_up("cuGetErrorString"), " (", look_up("cuGetErrorName"), ")")};
}

}  // namespace gpufarm
