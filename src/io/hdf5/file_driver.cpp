#include "io/hdf5/file_driver.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <limits>
#include <new>
#include <system_error>

#if __has_include(<H5FDdevelop.h>)
#include <H5FDdevelop.h>
#endif

namespace ringlet::io::hdf5 {
namespace {

struct DriverFile : H5FD_t {
  std::shared_ptr<const SharedFile> file;
  std::pair<dev_t, ino_t> identity;
  haddr_t size = 0;
  haddr_t allocated = 0;
  std::shared_ptr<int> write_error = std::make_shared<int>(0);
  /// The size, the time of change and the count of read_files_afresh() as it was opened.
  std::array<std::int64_t, 4> version{};
  bool is_read_only = false;
  std::shared_ptr<HeldWrites> held;
};

std::int64_t fresh_starts = 0;  // guarded by the library's lock

/// A read into `buffer` is noted and not carried out. Guarded by the library's lock.
struct Probe {
  void* buffer = nullptr;
  std::size_t capacity = 0;
  ChunkAddress seen;
} probe;

DriverFile& self(H5FD_t* file) {
  return *static_cast<DriverFile*>(file);
}

const DriverFile& self(const H5FD_t* file) {
  return *static_cast<const DriverFile*>(file);
}

void report(int error) {
  H5Epush2(H5E_DEFAULT, "file_driver.cpp", "report", 0, H5E_ERR_CLS, H5E_IO, H5E_READERROR, "%s",
           std::generic_category().message(error).c_str());
}

H5FD_t* open_file(const char* name, unsigned flags, hid_t /*access*/, haddr_t /*limit*/) noexcept {
  int mode = (flags & H5F_ACC_RDWR) != 0 ? O_RDWR : O_RDONLY;
  if ((flags & H5F_ACC_CREAT) != 0) mode |= O_CREAT;
  if ((flags & H5F_ACC_TRUNC) != 0) mode |= O_TRUNC;
  // Without O_NONBLOCK, a link to a FIFO would wait for ever.
  const int descriptor = ::open(name, mode | O_CLOEXEC | O_NONBLOCK, 0666);
  struct stat status {};
  if (descriptor < 0 || ::fstat(descriptor, &status) != 0) {
    report(errno);
    if (descriptor >= 0) ::close(descriptor);
    return nullptr;
  }
  return new (std::nothrow)
      DriverFile{{},
                 std::make_shared<SharedFile>(descriptor, name),
                 {status.st_dev, status.st_ino},
                 static_cast<haddr_t>(status.st_size),
                 0,
                 std::make_shared<int>(0),
                 {status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec, fresh_starts},
                 (flags & H5F_ACC_RDWR) == 0};
}

herr_t read_file(H5FD_t* file, H5FD_mem_t /*kind*/, hid_t /*transfer*/, haddr_t address,
                 std::size_t size, void* buffer) noexcept {
  if (buffer == probe.buffer) {
    probe.seen = {address, static_cast<std::uint32_t>(size), 0, ChunkAddress::State::stored};
    return 0;
  }
  const std::span whole(static_cast<std::byte*>(buffer), size);
  const haddr_t start = address;
  auto* to = static_cast<char*>(buffer);
  while (size > 0) {
    const ssize_t got =
        ::pread(self(file).file->descriptor(), to, size, static_cast<off_t>(address));
    if (got < 0 && errno == EINTR) continue;
    // libhdf5 may read ahead past the end, but what the file held when opened must still be there.
    if (got < 0 || (got == 0 && address < self(file).size)) {
      report(got < 0 ? errno : ENODATA);
      return -1;
    }
    if (got == 0) break;
    to += got;
    address += got;
    size -= got;
  }
  std::memset(to, 0, size);
  if (self(file).held) self(file).held->overlay(start, whole);
  return 0;
}

bool is_held(HeldWrites& held, H5FD_mem_t kind, haddr_t address, std::span<const std::byte> bytes) {
  using Kind = HeldWrites::Kind;
  switch (kind) {
    case H5FD_MEM_SUPER:
      return held.hold(Kind::superblock, address, bytes);
    case H5FD_MEM_LHEAP:
      return held.hold(Kind::heap, address, bytes);
    case H5FD_MEM_BTREE:
      return held.hold(Kind::index, address, bytes);
    case H5FD_MEM_OHDR:
      return held.hold(Kind::header, address, bytes);
    default:
      held.forget(address, bytes.size());
      return false;
  }
}

herr_t write_file(H5FD_t* file, H5FD_mem_t kind, hid_t /*transfer*/, haddr_t address,
                  std::size_t size, const void* buffer) noexcept {
  DriverFile& to = self(file);
  if (to.held && is_held(*to.held, kind, address, {static_cast<const std::byte*>(buffer), size})) {
    return 0;
  }
  const auto* from = static_cast<const char*>(buffer);
  while (size > 0 && *to.write_error == 0) {
    const ssize_t put = ::pwrite(to.file->descriptor(), from, size, static_cast<off_t>(address));
    if (put > 0) {
      from += put;
      address += put;
      size -= put;
      to.size = std::max(to.size, address);
    } else if (put == 0 || errno != EINTR) {
      *to.write_error = put == 0 ? ENOSPC : errno;
    }
  }
  return 0;
}

/// Makes the file as long as its superblock says.
herr_t truncate_file(H5FD_t* file, hid_t /*transfer*/, hbool_t /*closing*/) noexcept {
  DriverFile& to = self(file);
  if (*to.write_error != 0 || to.size == to.allocated) return 0;
  if (to.held && to.size > to.allocated) return 0;  // The superblock on the disk may say more.
  if (::ftruncate(to.file->descriptor(), static_cast<off_t>(to.allocated)) == 0) {
    to.size = to.allocated;
  } else {
    *to.write_error = errno;
  }
  return 0;
}

herr_t close_file(H5FD_t* file) noexcept {
  const std::unique_ptr<DriverFile> closing(&self(file));
  if ((file->access_flags & H5F_ACC_RDWR) != 0 && *closing->write_error == 0) {
    // A network file system may report a failed write only when a descriptor is closed.
    const int twin = ::fcntl(closing->file->descriptor(), F_DUPFD_CLOEXEC, 0);
    if (twin >= 0 && ::close(twin) != 0) *closing->write_error = errno;
  }
  return 0;
}

hid_t register_driver() {
  H5FD_class_t driver{};
#ifdef H5FD_CLASS_VERSION
  driver.version = H5FD_CLASS_VERSION;
  driver.value = 511;  // the last of the numbers set aside for drivers that are not distributed
#endif
  driver.name = "ringlet";
  driver.maxaddr = std::numeric_limits<off_t>::max();
  driver.fc_degree = H5F_CLOSE_WEAK;
  driver.open = open_file;
  driver.close = close_file;
  driver.cmp = [](const H5FD_t* a, const H5FD_t* b) {
    if (self(a).identity != self(b).identity) return self(a).identity < self(b).identity ? -1 : 1;
    // libhdf5 shares what it has read of a file among all who open it.
    const bool both_read = self(a).is_read_only && self(b).is_read_only;
    if (!both_read || self(a).version == self(b).version) return 0;
    return self(a).version < self(b).version ? -1 : 1;
  };
  driver.query = [](const H5FD_t*, unsigned long* features) {
    *features = H5FD_FEAT_DATA_SIEVE | H5FD_FEAT_AGGREGATE_METADATA | H5FD_FEAT_AGGREGATE_SMALLDATA;
    return 0;
  };
  driver.get_eoa = [](const H5FD_t* file, H5FD_mem_t) {
    // A writer that flushes only a dataset leaves the old end of the file in the superblock.
    return std::max(self(file).allocated, self(file).is_read_only ? self(file).size : 0);
  };
  driver.set_eoa = [](H5FD_t* file, H5FD_mem_t, haddr_t end) {
    self(file).allocated = end;
    return 0;
  };
  driver.get_eof = [](const H5FD_t* file, H5FD_mem_t) { return self(file).size; };
  driver.get_handle = [](H5FD_t* file, hid_t, void** handle) {
    *handle = file;
    return 0;
  };
  driver.read = read_file;
  driver.write = write_file;
  driver.truncate = truncate_file;
  return H5FDregister(&driver);
}

/// Address space that libhdf5 could rightly fill with a chunk, though it is never touched.
bool reserve_probe(std::size_t bytes) {
  if (bytes <= probe.capacity) return true;
  void* memory = ::mmap(nullptr, 2 * bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) return false;
  if (probe.buffer != nullptr) ::munmap(probe.buffer, probe.capacity);
  probe = {memory, 2 * bytes};
  return true;
}

/// Says why a chunk could not be found.
ChunkAddress::State diagnose(hid_t dataset, const hsize_t* corner) {
  // The words spare the slow question below in a scan that stopped early.
  const std::string error = last_error();
  if (error == "chunk address isn't defined" || error == "chunk storage is not allocated") {
    return ChunkAddress::State::unwritten;
  }
  unsigned skipped = 0;
  haddr_t address = 0;
  hsize_t size = 0;
  const bool answered = H5Dget_chunk_info_by_coord(dataset, corner, &skipped, &address, &size) >= 0;
  return answered && address == HADDR_UNDEF ? ChunkAddress::State::unwritten
                                            : ChunkAddress::State::damaged;
}

Handle file_access(const std::string& path) {
  static const hid_t driver = register_driver();
  Handle access = own(H5Pcreate(H5P_FILE_ACCESS), path, "open it");
  check(H5Pset_driver(access, driver, nullptr), path, "open it");
  return access;
}

DriverFile& driver_file(hid_t file, const std::string& path) {
  void* handle = nullptr;
  check(H5Fget_vfd_handle(file, H5P_DEFAULT, &handle), path, "open it");
  return self(static_cast<H5FD_t*>(handle));
}

}  // namespace

Handle open_for_reading(const std::string& path) {
  const Handle access = file_access(path);
  return own(H5Fopen(path.c_str(), H5F_ACC_RDONLY, access), path, "open it as HDF5");
}

void read_files_afresh() {
  ++fresh_starts;
}

CreatedFile create_for_writing(const std::string& path, const std::string& shown_path,
                               hsize_t alignment) {
  const Handle access = file_access(shown_path);
  check(H5Pset_alignment(access, 1, alignment), shown_path, "create it");
  Handle file =
      own(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, access), shown_path, "create it");
  std::shared_ptr<const int> write_error = driver_file(file, shown_path).write_error;
  return {std::move(file), std::move(write_error)};
}

std::shared_ptr<HeldWrites> watch_writes(hid_t file, const std::string& path) {
  return driver_file(file, path).held = std::make_shared<HeldWrites>();
}

std::shared_ptr<const SharedFile> shared_file_of(hid_t object, const std::string& path) {
  return driver_file(own(H5Iget_file_id(object), path, "read it"), path).file;
}

ChunkAddress find_chunk(hid_t dataset, const hsize_t* corner) {
  hsize_t size = 0;
  std::uint32_t skipped = 0;
  if (H5Dget_chunk_storage_size(dataset, corner, &size) < 0 || size == 0) {
    return {.state = diagnose(dataset, corner)};
  }
  if (size > std::numeric_limits<std::uint32_t>::max() || !reserve_probe(size)) {
    return {.state = ChunkAddress::State::damaged};
  }
  probe.seen = {.state = ChunkAddress::State::damaged};
  if (H5Dread_chunk(dataset, H5P_DEFAULT, corner, &skipped, probe.buffer) < 0) {
    return {.state = diagnose(dataset, corner)};
  }
  probe.seen.skipped_filters = skipped;
  return probe.seen;
}

}  // namespace ringlet::io::hdf5
