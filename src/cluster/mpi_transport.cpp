// MPI's own error handler stays in place: a failed call ends the job with its message.

#include "cluster/mpi_transport.hpp"

#include <mpi.h>

#include <algorithm>
#include <limits>
#include <mutex>
#include <numeric>

#include "ringlet/core/error.hpp"

namespace ringlet::cluster {
namespace {

// No call blocks while it holds this, so MPI need only allow one thread at a time.
std::mutex mpi_mutex;

int to_int(std::size_t number) {
  if (number > std::numeric_limits<int>::max()) {
    throw Error("a message between ranks cannot exceed 2 GB");
  }
  return static_cast<int>(number);
}

class MpiTransfer final : public Transport::Transfer {
 public:
  template <class Start>
  explicit MpiTransfer(Start start) {
    const std::lock_guard lock(mpi_mutex);
    start(&request_);
  }

  bool is_done() override {
    const std::lock_guard lock(mpi_mutex);
    int done = 0;
    MPI_Test(&request_, &done, MPI_STATUS_IGNORE);
    return done != 0;
  }

 private:
  MPI_Request request_ = MPI_REQUEST_NULL;
};

std::pair<std::size_t, std::size_t> rank_and_count(MPI_Comm communicator) {
  int rank = 0;
  int count = 0;
  MPI_Comm_rank(communicator, &rank);
  MPI_Comm_size(communicator, &count);
  return {rank, count};
}

Transport::Place find_place() {
  MPI_Comm machine = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
  const std::size_t local_rank = rank_and_count(machine).first;
  MPI_Comm_free(&machine);
  const auto [rank, count] = rank_and_count(MPI_COMM_WORLD);
  return {rank, count, local_rank};
}

class MpiTransport final : public Transport {
 public:
  MpiTransport() : Transport(find_place()) { MPI_Comm_dup(MPI_COMM_WORLD, &all_); }

  std::unique_ptr<Transfer> send(std::size_t to, int tag,
                                 std::span<const std::byte> bytes) override {
    return std::make_unique<MpiTransfer>([&](MPI_Request* request) {
      MPI_Isend(bytes.data(), to_int(bytes.size()), MPI_BYTE, to_int(to), tag, all_, request);
    });
  }

  std::unique_ptr<Transfer> receive(std::size_t from, int tag,
                                    std::span<std::byte> bytes) override {
    return std::make_unique<MpiTransfer>([&](MPI_Request* request) {
      MPI_Irecv(bytes.data(), to_int(bytes.size()), MPI_BYTE, to_int(from), tag, all_, request);
    });
  }

  std::optional<std::size_t> peek(std::size_t from, int tag) override {
    const std::lock_guard lock(mpi_mutex);
    int found = 0;
    MPI_Status status{};
    MPI_Iprobe(to_int(from), tag, all_, &found, &status);
    if (found == 0) return {};
    int size = 0;
    MPI_Get_count(&status, MPI_BYTE, &size);
    return size;
  }

  std::vector<std::string> gather(std::string_view own) override {
    const int size = to_int(own.size());
    std::vector<int> sizes(place.count);
    MpiTransfer([&](MPI_Request* request) {
      MPI_Iallgather(&size, 1, MPI_INT, sizes.data(), 1, MPI_INT, all_, request);
    }).wait();
    std::string joined(to_int(std::reduce(sizes.begin(), sizes.end(), std::size_t{0})), '\0');
    std::vector<int> starts(place.count);
    std::exclusive_scan(sizes.begin(), sizes.end(), starts.begin(), 0);
    MpiTransfer([&](MPI_Request* request) {
      MPI_Iallgatherv(own.data(), size, MPI_BYTE, joined.data(), sizes.data(), starts.data(),
                      MPI_BYTE, all_, request);
    }).wait();
    std::vector<std::string> each;
    each.reserve(place.count);
    for (std::size_t k = 0; k < place.count; ++k) each.emplace_back(joined, starts[k], sizes[k]);
    return each;
  }

  void abort(int status) override {
    const std::lock_guard lock(mpi_mutex);
    MPI_Abort(all_, status);
  }

 private:
  MPI_Comm all_ = MPI_COMM_NULL;
};

}  // namespace

std::shared_ptr<Transport> make_mpi_transport() {
  return std::make_shared<MpiTransport>();
}

}  // namespace ringlet::cluster
