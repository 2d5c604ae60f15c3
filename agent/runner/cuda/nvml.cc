#include "agent/runner/cuda/nvml.h"

#include <unistd.h>

#include <algorithm>

#include "agent/common/system_files.h"
#include "agent/runner/cuda/library_call.h"

namespace gpufarm {
namespace {

struct ProcessInfoV1 {
  unsigned pid;
  uint64_t memory;
};

struct ProcessInfoV2 {
  unsigned pid;
  uint64_t memory;
  unsigned gpu_instance;
  unsigned compute_instance;
};

struct MemoryInfoV2 {
  unsigned version = sizeof(MemoryInfoV2) | 2U << 24;
  uint64_t total = 0;
  uint64_t reserved = 0;
  uint64_t free = 0;
  uint64_t used = 0;
};

struct Nvml {
  static absl::Status Error(const DynamicLibrary& /*library*/, int result) {
    return absl::UnavailableError(absl::StrCat("NVML error ", result));
  }

  DynamicLibrary library;

  LibraryCall<> init{this, "nvmlInit_v2"};
  LibraryCall<char*, unsigned> driver_version{this, "nvmlSystemGetDriverVersion"};
  LibraryCall<unsigned*> count{this, "nvmlDeviceGetCount_v2"};
  LibraryCall<unsigned, void**> by_index{this, "nvmlDeviceGetHandleByIndex_v2"};
  LibraryCall<const char*, void**> by_uuid{this, "nvmlDeviceGetHandleByUUID"};
  LibraryCall<const char*, void**> by_bus_id{this, "nvmlDeviceGetHandleByPciBusId_v2"};
  LibraryCall<void*, char*, unsigned> uuid{this, "nvmlDeviceGetUUID"};
  LibraryCall<void*, unsigned*, unsigned*> mig_mode{this, "nvmlDeviceGetMigMode"};
  LibraryCall<void*, unsigned*> most_instances{this, "nvmlDeviceGetMaxMigDeviceCount"};
  LibraryCall<void*, unsigned, void**> instance{this, "nvmlDeviceGetMigDeviceHandleByIndex"};
  LibraryCall<void*, void**> parent{this, "nvmlDeviceGetDeviceHandleFromMigDeviceHandle"};
  LibraryCall<void*, int, unsigned*> clock_mhz{this, "nvmlDeviceGetClockInfo"};
  LibraryCall<void*, int, unsigned*> max_clock_mhz{this, "nvmlDeviceGetMaxClockInfo"};
  LibraryCall<void*, int, unsigned*> temperature{this, "nvmlDeviceGetTemperature"};
  LibraryCall<void*, unsigned*, unsigned*> ecc{this, "nvmlDeviceGetEccMode"};
  LibraryCall<void*, unsigned*> display{this, "nvmlDeviceGetDisplayActive"};
  LibraryCall<void*, uint64_t*> throttling{this, "nvmlDeviceGetCurrentClocksThrottleReasons"};
  LibraryCall<void*, MemoryInfoV2*> memory{this, "nvmlDeviceGetMemoryInfo_v2"};
  // The later version is needed for MIG instances.
  LibraryCall<void*, unsigned*, ProcessInfoV2*> clients{this,
                                                        "nvmlDeviceGetComputeRunningProcesses_v2"};
  LibraryCall<void*, unsigned*, ProcessInfoV1*> old_clients{this,
                                                            "nvmlDeviceGetComputeRunningProcesses"};
};

constexpr int kSmClock = 1;
constexpr int kMemoryClock = 2;
constexpr int kCoreSensor = 0;
constexpr unsigned kMostClients = 512;
// Less than any CUDA context takes, and more than the driver leaves unaccounted for.
constexpr uint64_t kLeastClientBytes = uint64_t{64} << 20;
constexpr double kHzPerMhz = 1e6;

// An idle GPU and application clocks, which every Tesla has set, are not throttling.
constexpr std::pair<uint64_t, const char*> kThrottleReasons[] = {
    {0x04, "power_cap"}, {0x08, "hardware_slowdown"}, {0x60, "thermal"}, {0x80, "power_brake"}};

// Null where there is no working NVML.
const Nvml* TheNvml() {
  static const std::optional<Nvml> nvml = []() -> std::optional<Nvml> {
    const absl::StatusOr<DynamicLibrary> code = DynamicLibrary::Open("libnvidia-ml.so.1");
    if (!code.ok()) return std::nullopt;
    const Nvml loaded{*code};
    if (!loaded.init().ok()) return std::nullopt;
    return loaded;
  }();
  return nvml ? &*nvml : nullptr;
}

std::string NvmlUuidOf(void* device) {
  char uuid[96] = {};
  return TheNvml()->uuid(device, uuid, sizeof(uuid)).ok() ? uuid : "";
}

struct ClientList {
  // Ascending. Some container runtimes show several processes under one pid.
  std::vector<unsigned> pids;
  // As a double, because a process whose use is unknown is given the largest integer.
  double bytes = 0;
};

template <typename Info>
std::optional<ClientList> ClientsFrom(const LibraryCall<void*, unsigned*, Info*>& list,
                                      void* device) {
  std::vector<Info> processes(kMostClients);
  unsigned count = kMostClients;
  if (!list(device, &count, processes.data()).ok()) return std::nullopt;
  processes.resize(std::min(count, kMostClients));
  ClientList clients;
  for (const Info& process : processes) {
    clients.pids.push_back(process.pid);
    clients.bytes += static_cast<double>(process.memory);
  }
  std::sort(clients.pids.begin(), clients.pids.end());
  return clients;
}

std::optional<ClientList> ComputeClients(void* device) {
  if (device == nullptr) return std::nullopt;
  if (auto clients = ClientsFrom(TheNvml()->clients, device)) return clients;
  return ClientsFrom(TheNvml()->old_clients, device);
}

bool InContainer() {
  constexpr const char* kHostPidNamespace = "pid:[4026531836]";
  std::error_code error;
  return fs::read_symlink(SystemPath("/proc/self/ns/pid"), error) != kHostPidNamespace && !error;
}

// Newer drivers list only the processes of the caller's own container. The rest show as memory that
// none of those accounts for. 0 outside a container.
double BytesOfUnlistedClients(void* device, const ClientList& listed) {
  MemoryInfoV2 memory;
  if (!InContainer() || !TheNvml()->memory(device, &memory).ok()) return 0;
  return static_cast<double>(memory.used) - listed.bytes;
}

}  // namespace

std::string NvidiaDriverVersion() {
  char version[96] = {};
  return TheNvml() != nullptr && TheNvml()->driver_version(version, sizeof(version)).ok() ? version
                                                                                          : "";
}

std::string NvidiaUuidAt(const std::string& bus_id) {
  void* device = nullptr;
  if (TheNvml() == nullptr || !TheNvml()->by_bus_id(bus_id.c_str(), &device).ok()) return "";
  return NvmlUuidOf(device);
}

std::vector<v1::PhysicalGpu> ListPhysicalGpus() {
  const Nvml* nvml = TheNvml();
  unsigned count = 0;
  if (nvml == nullptr || !nvml->count(&count).ok()) return {};
  std::vector<v1::PhysicalGpu> gpus;
  for (unsigned index = 0; index < count; ++index) {
    void* device = nullptr;
    if (!nvml->by_index(index, &device).ok()) continue;
    v1::PhysicalGpu& gpu = gpus.emplace_back();
    gpu.set_uuid(NvmlUuidOf(device));
    unsigned mode = 0;
    unsigned pending = 0;
    unsigned most = 0;
    gpu.set_mig(nvml->mig_mode(device, &mode, &pending).ok() && mode != 0);
    if (!gpu.mig() || !nvml->most_instances(device, &most).ok()) continue;
    for (unsigned i = 0; i < most; ++i) {
      void* instance = nullptr;
      if (nvml->instance(device, i, &instance).ok()) gpu.add_mig_instances(NvmlUuidOf(instance));
    }
  }
  return gpus;
}

NvmlSensors::NvmlSensors(const std::string& uuid) {
  if (uuid.empty() || TheNvml() == nullptr) return;
  if (!TheNvml()->by_uuid(uuid.c_str(), &instance_).ok()) {
    instance_ = nullptr;
    return;
  }
  if (!TheNvml()->parent(instance_, &gpu_).ok()) gpu_ = instance_;
  if (unsigned mhz = 0; TheNvml()->max_clock_mhz(gpu_, kSmClock, &mhz).ok())
    max_clock_hz_ = mhz * kHzPerMhz;
  const ClientList clients = ComputeClients(instance_).value_or(ClientList());
  earlier_clients_ = clients.pids;
  earlier_unlisted_bytes_ = BytesOfUnlistedClients(instance_, clients);
}

void NvmlSensors::Attached() {
  const std::vector<unsigned> now = ComputeClients(instance_).value_or(ClientList()).pids;
  std::vector<unsigned> arrived;
  std::set_difference(now.begin(), now.end(), earlier_clients_.begin(), earlier_clients_.end(),
                      std::back_inserter(arrived));
  const auto pid = static_cast<unsigned>(getpid());
  if (std::binary_search(now.begin(), now.end(), pid)) {
    own_pid_ = pid;
  } else if (!arrived.empty()) {
    // If another came at the same moment, the count is right though the pid may be the wrong one.
    own_pid_ = arrived.back();
  }
}

v1::Conditions NvmlSensors::Sense() const {
  v1::Conditions conditions;
  if (gpu_ == nullptr) return conditions;
  const Nvml& nvml = *TheNvml();
  unsigned value = 0;
  unsigned pending = 0;
  if (nvml.clock_mhz(gpu_, kSmClock, &value).ok()) conditions.set_clock_hz(value * kHzPerMhz);
  if (uint64_t reasons = 0; nvml.throttling(gpu_, &reasons).ok()) {
    for (const auto& [mask, name] : kThrottleReasons) {
      if ((reasons & mask) != 0) conditions.add_throttle_reasons(name);
    }
  }
  if (max_clock_hz_) conditions.set_max_clock_hz(*max_clock_hz_);
  if (nvml.clock_mhz(gpu_, kMemoryClock, &value).ok()) {
    conditions.set_memory_clock_hz(value * kHzPerMhz);
  }
  if (nvml.temperature(gpu_, kCoreSensor, &value).ok()) conditions.set_temperature_celsius(value);
  if (nvml.ecc(gpu_, &value, &pending).ok()) conditions.set_ecc(value != 0);
  if (nvml.display(gpu_, &value).ok()) conditions.set_display(value != 0);
  SenseClients(conditions);
  return conditions;
}

void NvmlSensors::SenseClients(v1::Conditions& conditions) const {
  std::optional<ClientList> clients = ComputeClients(instance_);
  if (!clients) return;
  std::vector<unsigned>& pids = clients->pids;
  if (const auto own = std::find(pids.begin(), pids.end(), own_pid_); own != pids.end()) {
    pids.erase(own);
  }
  const bool pids_are_ours =
      own_pid_ ? *own_pid_ == static_cast<unsigned>(getpid()) : !InContainer();
  for (const unsigned pid : pids) {
    const std::string name =
        pids_are_ours ? ReadAttribute(SystemPath("/proc") / absl::StrCat(pid) / "comm") : "";
    conditions.add_other_client_names(name.empty() ? absl::StrCat("pid ", pid, " on the host")
                                                   : absl::StrCat(name, " (pid ", pid, ")"));
  }
  // Where the runner itself is not listed, its own memory can be told apart only from before. A
  // display's memory is not a competitor's.
  const double unlisted =
      own_pid_ ? BytesOfUnlistedClients(instance_, *clients) : earlier_unlisted_bytes_;
  if (pids.empty() && !conditions.display() && unlisted >= kLeastClientBytes) {
    conditions.add_other_client_names("a process outside this container");
  }
  conditions.set_other_clients(conditions.other_client_names_size());
}

}  // namespace gpufarm
